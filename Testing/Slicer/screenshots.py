"""Remake the icon and the pictures of the catalogue and the tutorial, from the embedded sample alone."""

import os
import sys
import tempfile
from pathlib import Path

import SimpleITK as sitk
import slicer
from host import application, pictures, user
from PIL import Image, ImageDraw

ROOT = Path(__file__).resolve().parents[2]
IMAGES = ROOT / "docs" / "images"


def draw_icon(left, right):
    """An axial section of a head, nose up, so that the patient's left is on the right."""
    icon = Image.new("RGBA", (512, 512))
    draw = ImageDraw.Draw(icon)
    draw.rounded_rectangle((0, 0, 511, 511), 90, "#18202b")
    draw.ellipse((216, 26, 296, 130), "#7d8794")
    draw.ellipse((66, 62, 446, 480), "#7d8794")
    draw.arc((160, 112, 352, 400), 170, 370, "white", 26)
    draw.ellipse((222, 300, 290, 360), "white")
    draw.ellipse((82, 226, 166, 362), right)
    draw.ellipse((346, 226, 430, 362), left)
    icon = icon.resize((128, 128), Image.Resampling.LANCZOS)
    for folder in ("Resources", "ParotidSeg/Resources/Icons"):
        icon.save(ROOT / folder / "ParotidSeg.png")


def window_picture(panel):
    side = pictures.panel_picture(panel)
    views = [*map(pictures.slice_picture, application.SLICE_VIEWS)]
    views.insert(1, pictures.three_d_picture())
    size = views[0].width + 2
    window = Image.new("RGB", (side.width + 2 * size, side.height), "#efefef")
    window.paste(side)
    for index, view in enumerate(views):
        window.paste(view, (side.width + index % 2 * size, index // 2 * size))
    return window


def make_atlas(panel, folder):
    """Copies of the sample, of which the last has one gland contoured."""
    ct, glands = panel.inputs.ct.currentNode(), panel.inputs.output.currentNode()
    for number in (1, 2, 3):
        structures = folder / f"case-{number}" / "structures"
        structures.mkdir(parents=True)
        image = sitk.ReadImage(ct.GetStorageNode().GetFileName())
        sitk.WriteImage(image + number, structures.parent / "img.nrrd")
        for name in ("Parotid_L", "Parotid_R")[: 1 if number == 3 else 2]:
            mask = sitk.GetImageFromArray(slicer.util.arrayFromSegmentBinaryLabelmap(glands, name, ct))
            mask.CopyInformation(image)
            sitk.WriteImage(mask, structures / f"{name}.nrrd")


def main(home):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.chdir(home)  # The panel then shows relative paths.
    application.start(home)
    application.load_modules(ROOT / "ParotidSeg")
    from ParotidSegLib.sides import Side

    draw_icon(Side.LEFT.colour, Side.RIGHT.colour)
    panel = slicer.util.getModuleWidget("ParotidSeg")
    panel.parent.show()
    user.click(panel.inputs.sample_button)
    pictures.panel_picture(panel, height=0).save(IMAGES / "start.png")
    if not (message := user.run(panel, panel.segment_button)).startswith("Done"):
        sys.exit(message)
    window_picture(panel).save(ROOT / "Resources" / "Screenshot.png")

    make_atlas(panel, Path("atlas"))
    panel.inputs.kind.currentText = "Atlas folder"
    user.type_path(panel.inputs.atlas, "atlas")
    user.wait_until(lambda: not panel.atlas.busy)
    panel.activity.say("")
    panel.results.box.collapsed = True
    pictures.panel_picture(panel, height=0).save(IMAGES / "atlas.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
    os._exit(0)  # VTK and Qt disagree on the order in which to be torn down.
