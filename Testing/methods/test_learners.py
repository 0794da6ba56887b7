"""scikit-learn stays out of pytest's process too, so these tests run scripts."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

ARRAYS_MATCH = """
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from ParotidSegLib.methods.fusion import perceptron
from ParotidSegLib.methods.forest import trees
from ParotidSegLib.methods import learners
from ParotidSegLib.progress import silent

rows = np.random.default_rng(0).normal(size=(5000, 6)).astype(np.float32)
labels = np.c_[rows[:, 0] * rows[:, 1] > 0, rows[:, 2] > 1]
forest = RandomForestClassifier(5, min_samples_leaf=3, random_state=0).fit(rows[:900], labels[:900, 0])
found = trees.Trees(**learners.forest_arrays(forest))(rows)
np.testing.assert_allclose(found, forest.predict_proba(rows)[:, 1], atol=1e-6)

# scikit-learn's perceptron, fed the same batches from the same start, and averaged over the last two of four rounds.
subsets = [np.arange(4000), np.arange(0, 4000, 3)]
for seed, ours in enumerate(perceptron.fit(rows, labels, subsets, (9, 5), 4, silent)):
    theirs = MLPClassifier((9, 5), batch_size=256, alpha=1e-3, learning_rate_init=2e-3, shuffle=False)
    theirs.random_state = seed
    random, noted = np.random.default_rng(seed), []
    for _ in range(4):
        chosen = random.choice(subsets[seed], 32 * 256)
        theirs.partial_fit(rows[chosen], labels[chosen], classes=[0, 1])
        noted.append({str(n): np.vstack(layer) for n, layer in enumerate(zip(theirs.coefs_, theirs.intercepts_))})
    for name in noted[0]:
        np.testing.assert_allclose(ours[name], (noted[2][name] + noted[3][name]) / 2, atol=1e-4)
    np.testing.assert_allclose(perceptron.run(noted[3], rows), theirs.predict_proba(rows), atol=1e-5)

# Labels that no straight cut separates, on rows that the learners have not seen.
found = perceptron.run(perceptron.fit(rows, labels, subsets, (16, 8), 16, silent)[0], rows[4000:])
assert np.abs(found - labels[4000:]).mean() < 0.1
found = trees.Trees(**learners.fit_forest(rows[:4000], labels[:4000, 0], 12, 0))(rows[4000:])
assert np.mean((found > 0.5) == labels[4000:, 0]) > 0.9
"""

WATCH_IMPORTS = """
import os, sys

class Watch:
    def find_spec(self, name, path=None, target=None):
        if name in ("faiss", "sklearn"):
            with open(os.path.join(os.environ["IMPORT_LOG"], f"{os.getpid()}.{name}"), "w"):
                pass

sys.meta_path.insert(0, Watch())
"""

EVERYTHING = """
import sys
import ParotidSegLib as parotidseg

atlas, out = sys.argv[1:]
parotidseg.run_batch(atlas, out + "/first")
for settings in parotidseg.Settings(), parotidseg.Settings(method="forest", trees=1, grid_mm=5, scenario="II"):
    parotidseg.train(atlas, settings).save(out + "/model")
    assert all(case.status == "done" for case in parotidseg.run_batch(atlas, out + "/second", out + "/model"))
"""


def test_the_learners_learn_and_plain_arrays_predict_as_scikit_learn_does():
    done = subprocess.run([sys.executable, "-c", ARRAYS_MATCH], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_cells_are_found_when_simpleitk_is_imported_after_faiss():
    script = "from ParotidSegLib.methods import search; import SimpleITK, numpy; search.cell_centres(numpy.eye(9))"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_faiss_and_scikit_learn_never_share_a_process(small_atlas, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WATCH_IMPORTS)
    variables = {"PYTHONPATH": os.pathsep.join(map(str, (tmp_path, ROOT))), "IMPORT_LOG": str(tmp_path)}
    variables["PAROTIDSEG_CACHE"] = str(tmp_path / "cache")
    subprocess.run([sys.executable, "-c", EVERYTHING, small_atlas, tmp_path], env=os.environ | variables, check=True)
    with_faiss, with_sklearn = ({path.stem for path in tmp_path.glob(f"*.{name}")} for name in ("faiss", "sklearn"))
    assert with_faiss and with_sklearn
    assert not with_faiss & with_sklearn
