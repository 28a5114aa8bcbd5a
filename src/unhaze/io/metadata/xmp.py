"""XMP packets."""

import re
from xml.dom import minidom
from xml.parsers.expat import ExpatError

_ORIENTATION = re.compile(rb"""(tiff:Orientation\s*(?:=\s*["']|>)\s*)[2-8]""")
# By namespace, the start of the name of each property that shows the old picture, or that promises
# data which lay elsewhere in the old file.
_STALE = {
    "http://ns.adobe.com/xap/1.0/": ("Thumbnails",),
    "http://ns.adobe.com/xmp/note/": ("HasExtendedXMP",),
    "http://ns.adobe.com/hdr-gain-map/1.0/": ("",),
    "http://ns.apple.com/HDRGainMap/1.0/": ("",),
    "http://ns.google.com/photos/1.0/camera/": ("MicroVideo", "MotionPhoto"),
    "http://ns.google.com/photos/1.0/container/": ("",),
    "http://ns.google.com/photos/1.0/container/item/": ("",),
    "http://ns.google.com/photos/1.0/image/": ("",),
    "http://ns.google.com/photos/dd/1.0/device/": ("Container",),
}
# These describe data that is either in the same packet, or in a JPEG's extended XMP.
_STALE_WITHOUT_DATA = (
    "http://ns.google.com/photos/1.0/depthmap/",
    "http://ns.google.com/photos/1.0/audio/",
)
_MAY_BE_STALE = re.compile(
    rb"Thumbnails|HasExtendedXMP|hdr-gain-map|HDRGainMap|ns\.google\.com/photos"
)


def refreshed(xmp: bytes) -> bytes | None:
    """The packet for an upright result with nothing appended. None if it is too damaged to tell."""
    xmp = _ORIENTATION.sub(rb"\g<1>1", xmp)
    if not _MAY_BE_STALE.search(xmp):
        return xmp
    try:
        document = minidom.parseString(xmp.strip(b"\0 \r\n"))
        stale = _STALE | dict.fromkeys(_STALE_WITHOUT_DATA * (b"HasExtendedXMP" in xmp), ("",))
        if not sum(_prune(element, stale) for element in document.getElementsByTagName("*")):
            return xmp
        return "".join(node.toxml() for node in document.childNodes).encode()
    except (ExpatError, LookupError, ValueError, RecursionError):
        return None


def _prune(element: minidom.Element, stale: dict[str, tuple[str, ...]]) -> bool:
    """True if something was removed."""

    def is_stale(node: minidom.Node) -> bool:
        return (node.localName or "").startswith(stale.get(node.namespaceURI or "", ()))

    if is_stale(element) and element.parentNode:
        element.parentNode.removeChild(element)
        return True
    # Some readers look only for the declaration of a namespace.
    names = [
        attribute.name
        for attribute in element.attributes.values()
        if is_stale(attribute)
        or (attribute.prefix == "xmlns" and "" in stale.get(attribute.value, ()))
    ]
    for name in names:
        element.removeAttribute(name)
    return bool(names)


def is_full_circle(xmp: bytes) -> bool:
    """Whether Google's Photo Sphere properties say that the left and right edges join."""
    if b"ns.google.com/photos/1.0/panorama/" not in xmp:
        return False
    projection, shown, full = (
        (found := re.search(rb":%b\s*(?:=\s*[\"']|>)\s*(\w+)" % name, xmp)) and found[1].lower()
        for name in (b"ProjectionType", b"CroppedAreaImageWidthPixels", b"FullPanoWidthPixels")
    )
    return projection in (b"equirectangular", b"cylindrical") and (
        shown == full or None in (shown, full)
    )
