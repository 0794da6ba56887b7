"""Lay bolus, masks, streaks, surgery, masses and cuts on a real scan's own voxels, with the labels that follow.

The ranges are wider than we expect in a clinic, and were not tuned. Never score on these simulations.
"""

import numpy as np
from scipy import ndimage

from ..volume import AIR_HU, SKIN_HU, transform
from .glands import Gland


class Scene:
    """One gland's voxels, changed in place. `points_mm` are their positions in template space, as x, y and z."""

    def __init__(self, gland: Gland, random: np.random.Generator) -> None:
        self.random, self.from_skin_mm, grid = random, gland.from_skin_mm, gland.hu.grid
        self.hu, self.spacing_mm = gland.hu.array.astype(np.float32), grid.spacing_mm
        points = transform(np.linalg.inv(gland.template_to_scan), grid.points())
        self.points_mm = points.reshape(*grid.shape, 3).astype(np.float32)
        self.gland = gland.mask.resampled(grid, outside=0) >= 0.5
        self.gland_hu = float(np.median(self.hu[self.gland]))
        self.foreign, self.mass, self.cut_off = np.zeros((3, *grid.shape), np.float32)
        self.removed, self.bolus_mm = False, 0.0

    def noise(self, sigma_hu: float) -> np.ndarray:
        return sigma_hu * self.random.standard_normal(self.hu.shape, np.float32)

    def field(self, wavelength_mm: float) -> np.ndarray:
        """A smooth random field of deviation 1."""
        waves = self.random.normal(0, 2 * np.pi / wavelength_mm / 3**0.5, (3, 8)).astype(np.float32)
        return np.sin(self.points_mm @ waves + self.random.uniform(0, 7, 8).astype(np.float32)).sum(axis=-1) / 2

    def somewhere_in_gland(self) -> np.ndarray:
        return self.random.choice(self.points_mm[self.gland])

    def add_bolus(self) -> None:
        """An uneven sheet, whole, in patches or cut to size, flush or over air gaps, in one or several layers."""
        uniform, chance = self.random.uniform, self.random.random
        depth_mm = self._height_mm()
        gap_mm = np.maximum(uniform(-3, 3) + uniform(0, 3) * self.field(60), 0) * (chance() < 0.45)
        thickness_mm = uniform(3, 18) * np.maximum(1 + uniform(0, 0.35) * self.field(90), 0.2)
        covered = self._piece() if chance() < 0.5 else (self.field(uniform(120, 300)) > uniform(-2.5, 0.3))
        sheet = covered & (depth_mm > gap_mm) & (depth_mm < gap_mm + thickness_mm)
        if chance() < 0.25:
            sheet &= np.abs(depth_mm - gap_mm - uniform(0.3, 0.7) * thickness_mm) > 0.5 * self.field(50)
        like_gland_hu = self.gland_hu + uniform(-35, 25)
        material_hu = self.random.choice([uniform(-130, 80), like_gland_hu, uniform(-250, 260)], p=[0.55, 0.3, 0.15])
        values = material_hu + self.noise(uniform(2, 16)) + uniform(0, 20) * (chance() < 0.4) * self.field(40)
        # On flush bolus, the voxels that were part air and part skin are now part bolus.
        rim = ndimage.binary_dilation(sheet) & covered & (gap_mm == 0) & (depth_mm == 0) & (self.hu < -140)
        if chance() < 0.75:
            air = np.clip(self.hu[rim] / AIR_HU, 0, 1)
            self.hu[rim] += air * (material_hu - AIR_HU)
        self._lay(sheet, values)
        self.bolus_mm = float(thickness_mm.mean())

    def _piece(self) -> np.ndarray:
        """A disc or a rectangle of 3 to 12 cm, on or near the gland."""
        angle = self.random.uniform(0, np.pi)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        offsets_mm = (self.points_mm[..., 1:] - self.somewhere_in_gland()[1:] - self.random.normal(0, 8, 2)) @ turn
        return np.linalg.norm(offsets_mm / self.random.uniform(15, 60, 2), self.random.choice([2, np.inf]), -1) < 1

    def add_mask(self) -> None:
        """A thin thermoplastic shell, often perforated, on the skin or on the bolus."""
        uniform = self.random.uniform
        free = (self.from_skin_mm > 0) & (self.foreign == 0)
        distance_mm = ndimage.distance_transform_edt(free, self.spacing_mm)
        depth_mm = free * np.maximum(distance_mm - self.spacing_mm[1] * self.random.random(free.shape), 0.01)
        gap_mm = np.maximum(uniform(-2, 5) + uniform(0, 3) * self.field(80), 0)
        shell = (depth_mm > gap_mm) & (depth_mm < gap_mm + uniform(1.5, 4.5))
        self._lay(shell, uniform(-400, 220) + self.noise(uniform(10, 160)))

    def _height_mm(self) -> np.ndarray:
        """Above the skin, which lies somewhere between the last voxel inside and the first outside."""
        return (self.from_skin_mm > 0) * np.maximum(self.from_skin_mm - self.spacing_mm[1] / 2, 0.01)

    def _lay(self, where: np.ndarray, values: np.ndarray) -> None:
        self.hu[where], self.foreign[where] = values[where], 1

    def add_streaks(self) -> None:
        """Bright and dark rays that fan out from the teeth, in a few slices."""
        uniform = self.random.uniform
        first, count = self.random.integers(len(self.hu) // 5, len(self.hu) * 3 // 5), self.random.integers(1, 7)
        teeth_mm = np.array([uniform(-25, 30), uniform(-85, -45)])
        for hu, points_mm in zip(self.hu[first : first + count], self.points_mm[first:], strict=False):
            x, y = (points_mm[..., :2] - teeth_mm).transpose(2, 0, 1)
            rays = np.sin(np.arctan2(y, x)[..., None] * uniform(5, 70, 8) + uniform(0, 7, 8)).sum(axis=-1) / 2
            hu += (hu > SKIN_HU) * rays * uniform(15, 130) * 60 / np.maximum(np.hypot(x, y), 30)

    def remove_gland(self) -> None:
        """Fill the bed with fat and scar or muscle. The skin sinks in `samples`."""
        uniform, chance = self.random.uniform, self.random.random
        soft = (self.hu > -200) & (self.hu < 130)
        bed = self.gland | (ndimage.binary_dilation(self.gland, iterations=self.random.integers(1, 3)) & soft)
        bed &= ~ndimage.binary_dilation(self.from_skin_mm > 0) | self.gland
        kind = chance()
        scar = self.field(uniform(20, 70)) + uniform(-1.5, 1) + uniform(0, 0.12) * (58 - self.points_mm[..., 0])
        share = 0 if kind < 0.25 else 1 if kind < 0.32 else np.clip(0.5 + uniform(0.7, 3) * scar, 0, 1)
        fat_hu = min(uniform(-120, -85), self.gland_hu - 25)
        values = fat_hu + share * (uniform(30, 70) - fat_hu) + self.noise(uniform(4, 20))
        self.hu[bed], self.removed = values[bed], True

    def add_mass(self) -> None:
        """A lump of 1 to 4 cm that stands out from the gland: solid, or with a fluid core."""
        uniform = self.random.uniform
        centre_mm = (self.somewhere_in_gland() * 2 + self.points_mm[self.gland].mean(axis=0)) / 3
        radii_mm = uniform(5.5, 18) * uniform(0.8, 1.25, 3)
        reach = np.linalg.norm((self.points_mm - centre_mm) / radii_mm, axis=-1) + uniform(0, 0.12) * self.field(25)
        share = np.clip(0.5 + (1 - reach) * radii_mm.mean() / uniform(0.5, 3), 0, 1) * (np.abs(self.hu) < 190)
        solid_hu = max(uniform(25, 110), self.gland_hu + uniform(20, 45))
        core_hu = uniform(0, 30) if self.random.random() < 0.2 else solid_hu
        values = np.where(reach < uniform(0.5, 0.8), core_hu, solid_hu) + self.noise(uniform(3, 18))
        self.hu += share * (values + uniform(0, 10) * self.field(15) - self.hu)
        self.mass = share

    def cut_field_of_view(self) -> None:
        """Everything beyond a straight or round edge through the gland becomes air, in every slice."""
        angle, points_mm = self.random.normal(0, 0.9), self.points_mm[..., :2]
        outwards, radius_mm = np.array([np.cos(angle), np.sin(angle)]), 70 / self.random.uniform(0.05, 1)
        reach_mm = np.linalg.norm(points_mm - points_mm[self.gland].mean(axis=0) + radius_mm * outwards, axis=-1)
        beyond = reach_mm > np.quantile(reach_mm[self.gland], self.random.uniform(0.35, 0.95))
        self.hu[beyond], self.foreign[beyond], self.mass[beyond], self.cut_off[beyond] = AIR_HU, 0, 0, 1
