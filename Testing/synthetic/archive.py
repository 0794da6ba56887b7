"""A clinic's export: the series of several patients, scattered and shuffled among other objects."""

import random
import shutil
import zipfile
from dataclasses import dataclass, field
from datetime import date, timedelta

from pydicom import uid

from . import dicom
from .volumes import phantom


def tiny():
    """Three slices that are enough for a header, and are no head."""
    return phantom()[0][:6, :5, :3]


def plan(structures):
    reference = dicom.dataset(ReferencedSOPInstanceUID=structures.SOPInstanceUID)
    return _object("RTPLAN", uid.RTPlanStorage, structures, ReferencedStructureSetSequence=[reference])


def dose(image, of_plan=None):
    """Only the header of a dose, in the frame of reference of a slice."""
    plans = [dicom.dataset(ReferencedSOPInstanceUID=of_plan.SOPInstanceUID)] if of_plan else []
    frame = image.FrameOfReferenceUID
    return _object("RTDOSE", uid.RTDoseStorage, image, FrameOfReferenceUID=frame, ReferencedRTPlanSequence=plans)


def _object(modality, sop_class, like, **tags):
    uids = {"SOPInstanceUID": uid.generate_uid(), "SeriesInstanceUID": uid.generate_uid()}
    return dicom.dataset(SOPClassUID=sop_class, Modality=modality, PatientID=like.PatientID, **uids, **tags)


def zipped(folder, compression=zipfile.ZIP_DEFLATED):
    """Replace a folder by a zip file of it."""
    with zipfile.ZipFile(path := folder.with_name(f"{folder.name}.zip"), "w", compression, compresslevel=1) as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, file.relative_to(folder.parent))
    shutil.rmtree(folder)
    return path


@dataclass
class Export:
    patient_of: dict[str, str] = field(default_factory=dict)
    """The ID for the UID of each CT series that was asked for."""
    planned: set[str] = field(default_factory=set)
    """Those of them that have a structure set, a plan and a dose."""
    secrets: set[str] = field(default_factory=set)


def write_export(tree, patients, weeks, image_of, *, zips=True, **tags):
    """`image_of(patient, week)` is each weekly CT. Every patient also has an MR, a PET and a scout.

    By turns a series lies in a PACS folder, in a flat dump, in a zip file, scattered over all three, or twice.
    """
    chance, export, count = random.Random(0), Export(), 0

    def put(item, *folders):
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(item.filename, folder / f"{item.PatientID}.{chance.getrandbits(48):x}")
        item.filename.unlink()

    for patient in range(patients):
        surname, number = f"Okonkwo{'abcdefghij'[patient % 10]}", f"77{patient:05}"
        export.secrets |= {surname, number}
        who = {"PatientID": number, "PatientName": f"{surname}^Zoë", "PatientBirthDate": "19540321"} | tags
        own = tree / f"{surname}^Zoe_{number}"
        anywhere = [tree, tree / "dump", tree / f"burned {number}" / "DICOM", own / "misc" / "deep" / "er"]
        for week in range(weeks):
            day = (date(2026, 1, 5) + timedelta(weeks=week)).strftime("%Y%m%d")
            about = {"StudyDate": day, "SeriesDescription": f"{surname.upper()} {number} week {week}"}
            series = dicom.write_series(image_of(patient, week), tree / "new", **who, **about)
            export.patient_of[series[0].SeriesInstanceUID] = number
            places, count = (
                [[own / day / "CT"], [tree / "dump"], [anywhere[2]], [], [own / day, anywhere[2]]],
                count + 1,
            )
            for item in series:
                put(item, *places[count % 5] or [chance.choice(anywhere)])
            if week == 0:
                export.planned.add(series[0].SeriesInstanceUID)
                structures = dicom.structure_set(series, {"GTV": [[(0, 0, 0), (5, 0, 0), (0, 5, 0)]]})
                for item in (structures, its_plan := plan(structures), dose(series[0], its_plan)):
                    dicom.save(item, tree / "new" / "object")
                    put(item, chance.choice(anywhere))
        for kind in ({"Modality": "MR"}, {"Modality": "PT"}, {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}):
            for item in dicom.write_series(tiny(), tree / "new", **who, **kind):
                put(item, chance.choice(anywhere))
    (tree / "new").rmdir()
    for folder in sorted(tree.glob("burned *")) if zips else []:
        zipped(folder)
    return export
