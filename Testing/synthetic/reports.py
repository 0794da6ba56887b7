"""Reading what a command wrote."""

import csv
import re


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def summary(out):
    return {row["case"]: row for row in rows(out / "summary.csv")}


def contents(folder):
    """The bytes of each file at any depth, by its relative path."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def files_holding(text, folder):
    """Outside embedded pictures and a PNG's pixels, in whose code any short text turns up by chance."""
    pictures = re.compile(rb"base64,[\w+/=]*|(?s:IDAT.*IEND)")
    texts = {name: pictures.sub(b"", content) for name, content in contents(folder).items()}
    return [name for name, content in texts.items() if text.encode() in content]
