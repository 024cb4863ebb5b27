"""The default solver beside music and somp on real recordings, told neither k nor the noise level.

python tests/benchmarks/joint_real.py DATA

DATA holds respeaker/respeaker.npz and meg_auditory/meg_auditory.npz; docs/benchmarks/sources.md
lists their contents.
"""

import sys
from pathlib import Path

import harness  # noqa: F401  # isort: skip

import numpy as np

import sparsekit as sk

SOUND = 343.0  # Metres a second.


def doubt(result):
    return ", with a note of doubt" * any("doubt" in note for note in result.notes)


def microphones(data):
    azimuths = data["grid_az_deg"]
    grid = np.column_stack([azimuths, data["grid_el_deg"]])
    array = sk.atoms.SensorArray(data["mic_pos_m"], SOUND / data["freqs_hz"])
    for count in (1, 2, 3):
        Y = data[f"Y_{count}src"]
        for k in (None, count):
            found = sk.solve(sk.Problem.from_atoms(array, None, Y, k=k))
            print(
                f"{count} speakers, {k=}, from_atoms: {found.locations[:, 0].round()}{doubt(found)}"
            )
            problem = sk.Problem.from_bands(data["X_all"], Y, k=k, coordinates=grid)
            for solver in ("auto", "music"):
                found = sk.solve(problem, solver)
                print(
                    f"    coordinates, {solver}: {np.sort(azimuths[found.support])}{doubt(found)}"
                )


def meg(data):
    places, groups = data["source_pos_mm"], data["groups"]
    distances = np.linalg.norm(places - data["xfit_dipole_left_ear_mm"], axis=1)
    known = {"groups": groups, "noise_cov": data["noise_cov_single_trial"]}
    for k in (None, 3):
        for grid in (places, None):
            problem = sk.Problem(data["X"], data["Y_left_ear"], k=k, coordinates=grid, **known)
            for solver in ("auto", "somp", "music"):
                found = sk.solve(problem, solver)
                chosen = distances[np.unique(groups[found.support])]
                print(
                    f"MEG, {k=}, coordinates={grid is not None}, {solver}: {len(chosen)} sources, "
                    f"nearest {chosen.min(initial=np.inf):.1f} mm{doubt(found)}"
                )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    microphones(np.load(folder / "respeaker" / "respeaker.npz"))
    meg(np.load(folder / "meg_auditory" / "meg_auditory.npz"))
