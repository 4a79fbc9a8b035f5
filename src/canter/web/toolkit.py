"""The software that this server runs on."""

from functools import cache
from importlib import metadata
from pathlib import Path

from canter.tasks import extras
from canter.tasks.extras import Extra

# By distribution: its name, and its job here.
LIBRARIES = {
    "canter": ("Canter", "The search, the compiler and this app"),
    "mujoco": ("MuJoCo", "The physics that Canter's compiled simulator must match"),
    "gymnasium": ("Gymnasium", "The stock environments, which earn every score"),
    "llvmlite": ("llvmlite", "Turns each robot's equations into machine code"),
    "numpy": ("NumPy", "The update, and all that a trained policy needs"),
    "av": ("PyAV", "Encodes the videos"),
    "plotly": ("Plotly", "Draws the figures"),
    "django": ("Django", "Pages and accounts"),
    "django-ninja": ("Django Ninja", "The API"),
}
# The distribution that shows an extra to be present, and what it adds.
EXTRAS = {
    extras.DM_CONTROL: ("dm-control", "DeepMind Control's tasks"),
    extras.BULLET: ("pybullet", "PyBullet's robots"),
    extras.GAMES: ("box2d", "The lunar landers, and videos of the games"),
    extras.ONNX: ("onnx", "Controllers in ONNX"),
    extras.RAY: ("ray", "Training on a cluster"),
    extras.TENSORBOARD: ("tensorboard", "Metrics for TensorBoard"),
    extras.POSTGRES: ("psycopg", "Accounts in PostgreSQL"),
}


@cache
def version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def has(extra: Extra) -> bool:
    return version(EXTRAS[extra][0]) is not None


def notebook() -> Path:
    installed = metadata.files("canter") or []
    return next(Path(file.locate()) for file in installed if file.suffix == ".ipynb")
