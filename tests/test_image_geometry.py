"""Where the pixels lie: NIfTI files with no orientation, and SimpleITK's images."""

import itertools

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from matplotlib import pyplot
from scipy import ndimage

from cases.images import photograph
from regomi.images import register, register_volumes
from regomi.plot._registration import slices_before_and_after

SPACING = (2.0, 2.5, 3.0)
TEXTURE = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(30, 34, 28)), 2)
# Its own mirror image but for one spot, so that a mirrored copy would fit as well as a true one.
HEAD = np.float32(TEXTURE + TEXTURE[::-1])
HEAD[6:9, 15:18, 12:15] += 0.3


def nifti(voxels, signs=None, version=nibabel.Nifti1Image, spacing=SPACING):
    """As it is read from a file. With no `signs` for its axes, both of its codes are 0."""
    image = version(voxels, None if signs is None else np.diag([*np.multiply(signs, spacing), 1]))
    image.header.set_zooms(spacing)
    return version.from_bytes(image.to_bytes())


SIGNS = [None, (1, 1, 1), (-1, 1, 1)]


@pytest.mark.parametrize(
    "signs", [pair for pair in itertools.product(SIGNS, SIGNS) if None in pair]
)
def test_a_file_with_no_orientation_is_neither_mirrored_nor_given_one(run, signs):
    fixed = nifti(HEAD, signs[0])
    fixed.to_filename("fixed.nii")
    nifti(HEAD[:, 3:], signs[1], nibabel.Nifti2Image).to_filename("moving.nii")
    options = "-o out.nii --order 0 --transform translation"
    result = run("register", "fixed.nii", "moving.nii", *options.split())
    aligned = nibabel.load("out.nii")
    np.testing.assert_array_equal(aligned.dataobj[:, 3:], HEAD[:, 3:])
    assert aligned.header.get_zooms() == SPACING
    for code in ("qform_code", "sform_code"):
        assert aligned.header[code] == fixed.header[code]
    for name, own, other in [("fixed", *signs), ("moving", *signs[::-1])]:
        is_a_guess = own is None and other is not None
        assert (f"{name}.nii has no orientation" in result.err) == is_a_guess


def test_a_nifti_with_no_orientation_is_an_array_with_a_spacing():
    fixed, options = nifti(HEAD, (1, 1, 1)), {"transform": "translation"}
    expected = register_volumes(fixed, HEAD, moving_spacing=SPACING, **options).world_matrix
    in_memory = nibabel.Nifti1Image(HEAD, None)
    in_memory.header.set_zooms(np.multiply(SPACING, 1000))
    in_memory.header.set_xyzt_units("micron")
    for moving in (nifti(HEAD), in_memory):
        found = register_volumes(fixed, moving, **options)
        np.testing.assert_allclose(found.world_matrix, expected, atol=1e-6)


@pytest.mark.parametrize(("volume", "mask"), [(None, (-1, 1, 1)), ((1, 1, 1), None), (None, None)])
def test_a_mask_or_labels_need_only_the_spacing_if_an_orientation_is_missing(volume, mask):
    image, left = nifti(HEAD, volume), np.uint8(np.indices(HEAD.shape)[0] < 20)
    found = register_volumes(image, image, transform="translation", fixed_mask=nifti(left, mask))
    np.testing.assert_array_equal(found.warp(nifti(left, mask), order=0).dataobj, left)
    with pytest.raises(ValueError, match="their spacings differ"):
        found.warp(nifti(left, mask, spacing=(1, 1, 1)))


@pytest.mark.parametrize(("signs", "label"), [(None, "i"), ((1, 1, 1), "left to right")])
def test_the_slices_name_left_and_right_only_if_a_file_does(signs, label):
    pair = nifti(HEAD, signs), nifti(HEAD)
    slices_before_and_after(*pair, register_volumes(*pair, transform="translation"))
    before = pyplot.gcf().axes[2]
    pyplot.close()
    assert before.get_xlabel() == label
    # The overlay is grey where the edges of the two coincide.
    red, green, _ = np.moveaxis(before.images[0].get_array(), 2, 0)
    np.testing.assert_array_equal(red, green)


def simpleitk_pair(axes):
    """A scene on an oblique grid, the same moved and on a mirrored one, and the true transform."""
    pixels = TEXTURE if axes == 3 else photograph("camera", 96)[..., 0]
    fixed = sitk.GetImageFromArray(np.float32(pixels))
    fixed.SetSpacing(SPACING[:axes])
    fixed.SetOrigin((-40, 25, 300)[:axes])
    euler = sitk.Euler3DTransform if axes == 3 else sitk.Euler2DTransform
    angles = [0.2, -0.1, 0.3][: 2 * axes - 3]
    fixed.SetDirection(euler([0] * axes, *angles).GetMatrix())
    centre = fixed.TransformContinuousIndexToPhysicalPoint(np.divide(fixed.GetSize(), 2))
    truth = euler(centre, *angles[::-1], (3, -4, 2)[:axes])
    spacing, size = np.array([3, 1.5, 2][:axes]), np.array([80, 170] if axes == 2 else [20, 56, 44])
    signs = np.array([-1, 1, 1][:axes])
    grid = sitk.Image(size.tolist(), sitk.sitkFloat32)
    grid.SetSpacing(spacing.tolist())
    grid.SetDirection(np.diag(1.0 * signs).ravel().tolist())
    grid.SetOrigin((centre - signs * spacing * size / 2).tolist())
    return fixed, sitk.Resample(fixed, grid, truth.GetInverse(), sitk.sitkBSpline), truth


@pytest.mark.parametrize(("axes", "method"), [(2, register), (3, register_volumes)])
def test_simpleitk_images_are_aligned_in_their_physical_space(axes, method):
    fixed, moving, truth = simpleitk_pair(axes)
    found = method(fixed, moving, moving_mask=moving != 0)
    # A flat image's places are (y, x).
    order = [1, 0, 2] if axes == 2 else [0, 1, 2, 3]
    matrix = found.world_matrix[np.ix_(order, order)]
    for corner in itertools.product(*((0, length - 1) for length in fixed.GetSize())):
        point = fixed.TransformIndexToPhysicalPoint(corner)
        assert np.linalg.norm((matrix @ [*point, 1])[:-1] - truth.TransformPoint(point)) < 1
    own = sitk.AffineTransform(matrix[:-1, :-1].ravel().tolist(), matrix[:-1, -1].tolist())
    # SimpleITK subtracts only images that lie in the same place.
    gap = found.warp(order=0) - sitk.Resample(moving, fixed, own, sitk.sitkNearestNeighbor)
    assert not sitk.GetArrayFromImage(gap).any()
    assert isinstance(found.warp(sitk.GetArrayFromImage(moving)), np.ndarray)


def test_a_simpleitk_image_keeps_its_colours():
    colour = sitk.GetImageFromArray(photograph("astronaut", 48), isVector=True)
    warped = register(colour, colour, transform="translation").warp(order=0)
    assert (warped.GetSize(), warped.GetNumberOfComponentsPerPixel()) == ((48, 48), 3)


class OtherLibrary(np.ndarray):
    spacing = SPACING


VOLUME = sitk.GetImageFromArray(HEAD)


@pytest.mark.parametrize(
    ("moving", "options", "kind", "message"),
    [
        (VOLUME, {"moving_spacing": 2}, ValueError, "its own geometry"),
        (nifti(HEAD), {}, TypeError, "load both with the same library"),
        (VOLUME, {"fixed_mask": nifti(HEAD)}, TypeError, "load both with the same library"),
        (VOLUME, {"fixed_mask": VOLUME[::-1]}, ValueError, "not on the grid of fixed"),
        (sitk.Image([9, 9], sitk.sitkVectorUInt8, 4), {}, ValueError, "use register$"),
        (sitk.Image([9] * 4, sitk.sitkUInt8), {}, ValueError, "choose one of its volumes"),
        (HEAD.view(OtherLibrary), {}, TypeError, "whose geometry regomi can't read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_geometry_is_never_ignored(moving, options, kind, message):
    with pytest.raises(kind, match=message):
        register_volumes(VOLUME, moving, **options)
