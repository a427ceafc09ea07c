"""Where the islands lie: as far apart as their pipelines are, compactly, and with no two regions touching."""

import numpy as np
import torch

from pipeemb.atlas.layout import principal_plane
from pipeemb.atlas.structure.islands import SHORE
from pipeemb.threads import one_thread

_STRAIT = 0.16  # the least water between two regions
_STARTS = 8
_STEPS = 300
_PAIRS = 6000
_UNIFORM_SHARE = 0.9
# Empty water keeps distances better, but leaves the islands too small to read.
_PULL_ON_DIVIDED_REGIONS, _PULL_ON_DISCS = 0.02, 0.5
_ASPECT = 1.3
_ANGLES = torch.arange(48) * (2 * torch.pi / 48)
_DIRECTIONS = torch.stack([_ANGLES.cos(), _ANGLES.sin()])


@one_thread()
def arrange(
    vectors: np.ndarray,
    local: np.ndarray,
    island: np.ndarray,
    uniform: np.ndarray,
    radii: np.ndarray,
    region: np.ndarray,
    seed: int,
) -> np.ndarray:
    """Centres (islands, 2), given each reference's place in its unit disc and each island's region.

    Most of the pairs that set the distances are of the `uniform` rows, as most of the space is like them.
    """
    if len(radii) == 1:
        return np.zeros((1, 2))
    rng = np.random.default_rng(seed)
    of_uniform = int(_PAIRS * _UNIFORM_SHARE) * bool(len(uniform))
    first, second = np.hstack(
        [rng.choice(uniform, (2, of_uniform)), rng.integers(len(vectors), size=(2, _PAIRS - of_uniform))]
    )
    true = _tensor(((vectors[first] - vectors[second]) ** 2).sum(1).argsort().argsort())
    offsets = local * radii[island, None]
    within = _tensor(offsets[first] - offsets[second])
    # Multiplying centres by this gives the vector between each pair's islands.
    between = _tensor(np.eye(len(radii))[island[first]] - np.eye(len(radii))[island[second]])
    sizes, regions = _tensor(radii), torch.tensor(region)
    centres = _tensor(_starts(vectors, island, radii, region, rng)).requires_grad_()  # (starts, islands, 2)
    pull = _PULL_ON_DIVIDED_REGIONS if region.max() + 1 < len(region) else _PULL_ON_DISCS
    optimiser = torch.optim.Adam([centres], fused=True)
    for step in range(_STEPS):
        done = step / _STEPS
        optimiser.param_groups[0]["lr"] = 0.2 * (1 - done)
        mapped = (((between @ centres + within) ** 2).sum(-1) + 1e-6).sqrt()
        extent = ((centres * _tensor(np.array([1 / _ASPECT, _ASPECT]) ** 0.5)) ** 4).sum(-1).mean(-1)
        crowding = (_overlaps(centres, sizes, regions) ** 2).sum(-1) / len(radii)
        losses = (
            -_correlation(mapped, true)
            + min(pull, 0.02 + pull * done**3) * (extent + 1e-6).sqrt() / (sizes**2).sum()
            + 0.005 * 4000**done * crowding
        )
        optimiser.zero_grad()
        losses.sum().backward()
        optimiser.step()
    return _parted(centres.detach()[losses.argmin()], sizes, regions).numpy()


def _tensor(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(array, dtype=torch.float32)


def _starts(
    vectors: np.ndarray, island: np.ndarray, radii: np.ndarray, region: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The principal plane of the islands' means, and copies in which whole regions are shaken."""
    means = np.array([vectors[island == number].mean(0) for number in range(len(radii))])
    plane = principal_plane(means)
    plane /= plane.std(0) + 1e-9
    shake = (
        rng.normal(size=(_STARTS, region.max() + 1, 2))[:, region] * np.linspace(0, 1, _STARTS)[:, None, None]
    )
    return (plane + shake + rng.normal(0, 0.1, shake.shape)) * np.sqrt((radii**2).sum()) * 0.6


def _correlation(mapped: torch.Tensor, true_ranks: torch.Tensor) -> torch.Tensor:
    """A smooth stand-in for Spearman's: tanh of a standard score is close to its centred rank."""
    scores = (mapped - mapped.mean(-1, keepdim=True)) / (mapped.std(-1, keepdim=True) + 1e-9)
    return torch.cosine_similarity(torch.tanh(0.75 * scores), true_ranks - true_ranks.mean(), dim=-1)


def _overlaps(centres: torch.Tensor, radii: torch.Tensor, region: torch.Tensor) -> torch.Tensor:
    """How far each pair of islands, and each pair of regions' convex hulls, reach into one another."""
    first, second = torch.triu_indices(len(radii), len(radii), 1)
    apart = (((centres[..., first, :] - centres[..., second, :]) ** 2).sum(-1) + 1e-9).sqrt()
    water = torch.where(region[first] == region[second], SHORE, 2 * SHORE + _STRAIT)
    overlaps = [radii[first] + radii[second] + water - apart]
    if 1 < (count := int(region.max()) + 1) < len(radii):
        reach = centres @ _DIRECTIONS + radii[:, None] + SHORE  # (..., islands, directions)
        hulls = torch.stack([reach[..., region == number, :].amax(-2) for number in range(count)], -2)
        first, second = torch.triu_indices(count, count, 1)
        opposite = hulls.roll(len(_ANGLES) // 2, -1)
        overlaps.append((hulls[..., first, :] + opposite[..., second, :]).amin(-1) + _STRAIT)
    return torch.cat(overlaps, -1).relu()


def _parted(centres: torch.Tensor, radii: torch.Tensor, region: torch.Tensor) -> torch.Tensor:
    """Training only discourages overlap, so spread islands, and regions faster, until none is left."""
    while _overlaps(centres, radii, region).max() > SHORE / 2:
        middles = torch.stack([centres[region == number].mean(0) for number in region])
        centres = 1.005 * centres + 0.005 * middles
    return centres - (centres.amax(0) + centres.amin(0)) / 2
