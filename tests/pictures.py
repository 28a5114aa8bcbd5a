"""Picture files with the tags of cameras and editors, made without unhaze's own writers."""

import io
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageCms


def to_light(values):
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def to_srgb(light):
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def write_png(path, pixels, **chunks):
    png = cv2.imencode(".png", pixels[..., ::-1])[1].tobytes()
    bodies = (kind.encode() + body for kind, body in chunks.items())
    added = (struct.pack(">I", len(b) - 4) + b + struct.pack(">I", zlib.crc32(b)) for b in bodies)
    Path(path).write_bytes(png[:33] + b"".join(added) + png[33:])


def read_png(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[..., ::-1]


def segment(marker, body):
    return bytes([0xFF, marker]) + struct.pack(">H", len(body) + 2) + body


def jpeg_bytes(pixels, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=95, **options)
    return file.getvalue()


def linear_profile():
    """sRGB's profile, with the three channels' one curve made a straight line."""
    icc = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    [at] = struct.unpack_from(">I", icc, icc.index(b"rTRC") + 4)
    icc[at : at + 12] = b"curv" + bytes(8)
    return bytes(icc)


def xmp_packet(attributes="", elements=""):
    namespaces = {
        "xmp": "http://ns.adobe.com/xap/1.0/",
        "dc": "http://purl.org/dc/elements/1.1/",
    }
    declared = " ".join(f'xmlns:{name}="{uri}"' for name, uri in namespaces.items())
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f"<rdf:Description {declared} {attributes}><dc:source>Tromsø</dc:source>{elements}"
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()
