"""ANTs and Plastimatch, set up to do their best. Each maps a head crop to a mask for each gland."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ParotidSegLib.alignment.head import find_head
from ParotidSegLib.alignment.template import shipped_template
from ParotidSegLib.alignment.tissue import tissue_map
from ParotidSegLib.atlas.reading import find_cases, read_case
from ParotidSegLib.io.padding import scanned_part
from ParotidSegLib.sides import Side
from ParotidSegLib.volume import Grid, Volume, largest_component, translation

CROP_MM = (-105, -100, -70), (105, 75, 50)
WINDOW_HU = (-300, 400)
MABS_CUT = 0.2
MABS_REGISTRATION = """
[STAGE]
xform=bspline
impl=plastimatch
grid_spac=80 80 80
curvature_penalty=100
max_its=30
res=2 2 2
[STAGE]
grid_spac=30 30 30
max_its=12
res=1 1 1
"""


def _head_box(scan):
    centre = find_head(tissue_map(scanned_part(scan.upright())), shipped_template()).template_to_scan[:3, 3]
    return centre, scan.grid.box_around(Grid.spanning(*CROP_MM, (1, 1, 1)).corners() + centre)


def write_crops(folder, out):
    """Cut each case down to its head, in its own voxels, windowed, with the point between the glands at the origin."""
    for case in find_cases(folder):
        content = read_case(case)
        scan = content.scan.volume
        centre, box = _head_box(scan)
        grid = scan.grid[box].moved(translation(-centre))
        (out / case.name / "structures").mkdir(parents=True)
        hu = np.clip(scan.array[box], *WINDOW_HU).astype(np.float32) - WINDOW_HU[0]
        sitk.WriteImage(Volume(hu, grid).to_image(), out / case.name / "img.nrrd")
        for side, mask in content.glands.items():
            crop = Volume(mask.labels_on(scan.grid).array[box], grid)
            sitk.WriteImage(crop.to_image(), mask_file(out / case.name, side))
    return sorted(out.iterdir())


def on_scan(mask, scan):
    """A tool's mask of a crop, put back into the scan that the crop was cut from."""
    return Volume(mask, scan.grid[_head_box(scan)[1]])


def mask_file(case, side):
    return case / "structures" / f"{side.structure_name}.nrrd"


def ants_fusion(case, atlas):
    """SyN to every atlas case, then joint label fusion of each side among the cases that have it."""
    import ants

    target = ants.image_read(str(case / "img.nrrd"))
    warped = {side: [] for side in Side}
    masks = {}
    with tempfile.TemporaryDirectory() as work:
        for source in atlas:
            fit = ants.registration(target, ants.image_read(str(source / "img.nrrd")), "SyN", outprefix=f"{work}/fit")
            for side in Side:
                if mask_file(source, side).exists():
                    mask = ants.image_read(str(mask_file(source, side)))
                    mask = ants.apply_transforms(target, mask, fit["fwdtransforms"], interpolator="genericLabel")
                    warped[side].append((fit["warpedmovout"], mask))
        for side, pairs in warped.items():
            anywhere = target.new_image_like(np.any([mask.numpy() for _, mask in pairs], axis=0).astype(np.float32))
            fused = ants.joint_label_fusion(
                target,
                anywhere,
                [image for image, _ in pairs],
                label_list=[mask + 1 for _, mask in pairs],  # label 0 gets no vote
                r_search=2,
                output_prefix=f"{work}/{side.word}/",
            )
            masks[side] = largest_component(fused["segmentation"].numpy().T == 2)
    return masks


def plastimatch_mabs(case, atlas):
    """MABS with Gaussian voting. Untrained, its own masks are poor, so its vote maps are cut instead."""
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "training").mkdir()
        (work / "training" / "prealign").symlink_to(atlas[0].parent)
        (work / "registration.txt").write_text(MABS_REGISTRATION)
        (work / "mabs.cfg").write_text(
            f"[TRAINING]\natlas_dir={atlas[0].parent}\ntraining_dir={work}/training\n"
            f"[REGISTRATION]\nregistration_config={work}/registration.txt\n"
            "[STRUCTURES]\n" + "".join(f"{side.structure_name}\n" for side in Side)
        )
        command = ["plastimatch", "mabs", "--segment", case, "--output", work / "out", work / "mabs.cfg"]
        subprocess.run(command, check=True, capture_output=True)
        maps = {side: sitk.ReadImage(next(work.rglob(f"weight_{side.structure_name}*"))) for side in Side}
        return {side: largest_component(sitk.GetArrayFromImage(votes) > MABS_CUT) for side, votes in maps.items()}
