"""DICOM: CT series, structure sets and segmentations."""
