"""Writing a contoured scan in each form that an atlas may hold."""

import json

import numpy as np
import SimpleITK as sitk

from ParotidSegLib.sides import Side

from . import dicom
from .volumes import label_map, like, voxels

_MASK_FILES = {
    "pddca": ("{name}/img.nrrd", "{name}/structures/Parotid_{S}.nrrd"),
    "plastimatch": ("{name}/image.mha", "{name}/Parotid_{S}.mha"),
    "han-seg": ("{name}/{name}_IMG_CT.nrrd", "{name}/{name}_OAR_Parotid_{S}.seg.nrrd"),
    "totalsegmentator": ("{name}/ct.nii.gz", "{name}/segmentations/parotid_gland_{side}.nii.gz"),
    "flat-masks": ("{name}.nii.gz", "{name}_Parotid_{S}.nii.gz"),
}
_SEGMENTATIONS = {
    "slicer": ("{name}/CT.nrrd", "{name}/Segmentation.seg.nrrd"),
    "flat-slicer": ("{name}.nrrd", "{name}.seg.nrrd"),
}
_LABEL_MAPS = {
    "label-map": ("{name}/img.nrrd", "{name}/labels.nrrd"),
    "flat-label-map": ("{name}.mha", "{name}_labels.mha"),
}
FORMS = ("rtstruct", "dicom-seg", *_MASK_FILES, *_SEGMENTATIONS, *_LABEL_MAPS, "nnunet")


def write(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(image, path, True, 1)
    return path


def write_case(form, image, masks, atlas_folder, name):
    """Write a CT and its masks by side, which lie on its grid, as the case `name`."""
    by_name = {side.structure_name: mask for side, mask in masks.items()}
    if form in ("rtstruct", "dicom-seg"):
        series = dicom.write_series(image, atlas_folder / name, position=None)
        if form == "dicom-seg":
            dicom.write_segmentation(series, by_name, atlas_folder / name / "SEG.dcm")
        else:
            rois = {structure: dicom.outlines(mask) for structure, mask in by_name.items()}
            dicom.save(dicom.structure_set(series, rois), atlas_folder / name / "RS.dcm")
        return
    layouts = _MASK_FILES | _SEGMENTATIONS | _LABEL_MAPS
    scan, contours = (layouts | {"nnunet": ("imagesTr/{name}_0000.nii.gz", "labelsTr/{name}.nii.gz")})[form]
    write(image, atlas_folder / scan.format(name=name))
    if form in _MASK_FILES:
        for side, mask in masks.items():
            write(mask, atlas_folder / contours.format(name=name, S=side.name[0], side=side.word))
        return
    if form in _SEGMENTATIONS:
        labels = segmentation(by_name)
    elif form in _LABEL_MAPS:
        labels = label_map(masks)
    else:
        labels = label_map(masks, {Side.LEFT: 3, Side.RIGHT: 1})
        legend = {"background": 0, "parotid_right": 1, "mandible": 2, "parotid_left": 3}
        (atlas_folder / "dataset.json").write_text(json.dumps({"channel_names": {"0": "CT"}, "labels": legend}))
    write(labels, atlas_folder / contours.format(name=name))


def segmentation(masks, terminology=None):
    """Masks by name as Slicer saves overlapping segments: a layer each, cropped to what they cover."""
    layers = [voxels(mask) * (number + 2) for number, mask in enumerate(masks.values())]
    image = sitk.Compose([like(layer, next(iter(masks.values()))) for layer in layers])
    covered = np.nonzero(np.any(layers, axis=0))[::-1]
    image = image[tuple(slice(int(indices.min()), int(indices.max()) + 1) for indices in covered)]
    for number, name in enumerate(masks):
        image.SetMetaData(f"Segment{number}_Name", name)
        image.SetMetaData(f"Segment{number}_Layer", str(number))
        image.SetMetaData(f"Segment{number}_LabelValue", str(number + 2))
        if name in (terminology or {}):
            image.SetMetaData(f"Segment{number}_Tags", f"Status:done|TerminologyEntry:{terminology[name].terminology}|")
    return image
