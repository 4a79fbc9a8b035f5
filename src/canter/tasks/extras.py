"""Canter's optional dependencies, and what to say when one is missing."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from canter.errors import InputError


@dataclass(frozen=True)
class Extra:
    name: str  # in pyproject.toml
    product: str

    def missing(self, subject: str) -> str:
        return (
            f"{subject} needs {self.product}. Install the extra `{self.name}`: "
            f'`uv sync --extra {self.name}`, or `pip install "canter[{self.name}]"`.'
        )

    def load(self, module: str, subject: str) -> Any:
        try:
            return import_module(module)
        except ModuleNotFoundError as error:
            raise InputError(self.missing(subject)) from error


BULLET = Extra("bullet", "PyBullet")
DM_CONTROL = Extra("dm-control", "DeepMind Control")
GAMES = Extra("games", "Box2D or pygame")
ONNX = Extra("onnx", "ONNX")
POSTGRES = Extra("postgres", "a PostgreSQL driver")
RAY = Extra("ray", "Ray")
TENSORBOARD = Extra("tensorboard", "TensorBoard")
