"""A control: the input as it is."""

from unhaze.methods.adapter import Photo, Restored


def restore(photo: Photo) -> Restored:
    return Restored(photo.planes)
