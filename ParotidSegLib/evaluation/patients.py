"""Which of the scored cases are of one patient, by the rules of cross-validation, without aligning them all."""

from ..atlas.folder import AtlasCase
from ..atlas.patients import Patient, group_patients, read_patient
from ..atlas.prepared import PreparedCase, prepare
from ..io.digests import scan_digest
from ..io.scan import Scan
from ..progress import Notify


class Patients:
    def __init__(self) -> None:
        self._cases: dict[str, PreparedCase] = {}
        self._dicom: dict[str, tuple[AtlasCase, Patient]] = {}

    def add(self, case: AtlasCase, scan: Scan) -> None:
        self._cases[case.name] = PreparedCase([], scan_digest=scan_digest(scan))
        if scan.series:
            self._dicom[case.name] = case, read_patient(scan.series.slices[0].path)

    def numbers(self, notify: Notify) -> dict[str, int]:
        patients = {name: patient for name, (_, patient) in self._dicom.items()}
        if len({patient.id for patient in patients.values()}) == len(patients):
            return group_patients(self._cases, {})[0]
        # A shared ID may be a placeholder, and then the anatomy decides. That takes a second reading.
        aligned = {name: prepare(case, "affine") for name, (case, _) in self._dicom.items()}
        numbers, remarks = group_patients(self._cases | aligned, patients)
        for remark in remarks:
            notify(remark)
        return numbers
