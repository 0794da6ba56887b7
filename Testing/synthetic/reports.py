"""Reading what a command wrote."""

import csv


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def summary(out):
    return {row["case"]: row for row in rows(out / "summary.csv")}


def contents(folder):
    """The bytes of each file at any depth, by its relative path."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def files_holding(text, folder):
    return [name for name, content in contents(folder).items() if text.encode() in content]
