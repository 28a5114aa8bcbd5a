"""From the text of a calibration file to its entries."""

import re
from typing import Any

import yaml

from unhaze.core.calibration.entries import MOST_NUMBERS, Entries
from unhaze.core.errors import InputError
from unhaze.core.text import parse_json

_YAML_HEADING = re.compile(r"^%YAML.*", re.MULTILINE)
_OPENCV_STORAGE = re.compile(r"opencv-(nd-)?matrix|<opencv_storage>")
# What marks KITTI's or Middlebury's lines, which are not YAML.
_PLAIN_TEXT = re.compile(r"^[ \t]*(cam0\s*=|P(_rect_\d+|\d)\s*:[ \t]*[-+\d])", re.MULTILINE)
_PLAIN_ENTRY = re.compile(r"^[ \t]*(\w+)[ \t]*[:=](.*)", re.MULTILINE)
# Formats that are known, so that a refusal can name them.
_NOT_READ = {
    "a ZED": r"\[LEFT_CAM_",
    "a EuRoC": r"T_BS:",
    "an ORB-SLAM": r"Camera1?\.fx:",
    "a VINS or CamOdoCal": r"(projection_parameters|cam0_calib):",
    "a ROS INI": r"camera matrix$",
    "a Basalt": r'{?\s*"value0":',
    "a DepthAI EEPROM": r'\s*"cameraData":',
}


class _YamlLoader(yaml.BaseLoader):
    """Builds only strings, lists and entries."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Entries:
        return Entries(self.construct_pairs(node, deep))


def parse(text: str) -> Entries:
    try:
        return _parse(_YAML_HEADING.sub("", text).expandtabs())
    except (yaml.MarkedYAMLError, InputError) as error:
        if re.search(r"^ *\t", text, re.MULTILINE) and not text.lstrip().startswith(("<", "{")):
            raise InputError("is indented with tabs, which YAML forbids; use spaces") from error
        raise


def _parse(text: str) -> Entries:
    if not text.strip():
        raise InputError("is empty")
    start = "\n".join(line.strip() for line in text[:20_000].splitlines() if line.strip())
    for kind, mark in _NOT_READ.items():
        if re.search(f"^{mark}", start, re.MULTILINE):
            raise InputError(
                f"is {kind} calibration, which is not read; for rectified views, give their"
                " focal length and baseline instead"
            )
    entries: object
    if _OPENCV_STORAGE.search(text):
        entries = _opencv_storage(text)
    elif start.startswith("{"):
        entries = parse_json(text, Entries)
    elif _PLAIN_TEXT.search(text):
        lines = _PLAIN_ENTRY.findall(text)
        entries = Entries((key, re.findall(r"[^\s;\[\]]+", value)) for key, value in lines)
    else:
        # A topic prints one message after another.
        entries = next(filter(None, yaml.load_all(text, _YamlLoader)), None)
    return entries if isinstance(entries, Entries) else Entries()


def _opencv_storage(text: str) -> Entries:
    """OpenCV's YAML, XML or JSON."""
    # Imported here because OpenCV is slow to load.
    import cv2

    def value_of(node: cv2.FileNode) -> Any:
        if node.isMap():
            keys = node.keys()
            if twice := [key for at, key in enumerate(keys) if key in keys[:at]]:
                raise InputError(f"gives {twice[0]} twice")
            return Entries((key, value_of(node.getNode(key))) for key in keys)
        if node.isSeq():
            return [value_of(node.at(at)) for at in range(min(node.size(), MOST_NUMBERS))]
        return node.real() if node.isReal() or node.isInt() else node.string()

    # OpenCV knows YAML only by a heading on the first line.
    is_yaml = not text.lstrip().startswith(("<", "{"))
    text = "%YAML:1.0\n" + text.removeprefix("\n") if is_yaml else text.lstrip()
    storage = cv2.FileStorage()
    try:
        storage.open(f"{text}\n", cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        # Each time that a file is appended to, it gains a document.
        documents: list[Entries] = []
        while (root := storage.root(len(documents))).isMap():
            documents.append(value_of(root))
    except cv2.error as error:
        place = re.search(r"\((\d+)\): (.*?)'?$", str(error), re.MULTILINE)
        cause = f" at line {place[1]}: {place[2]}" if place else ""
        raise InputError(f"is an OpenCV file that OpenCV cannot read{cause}") from error
    return Entries.joined(documents)
