"""A control: the input as it is."""

from unhaze.methods.photo import Photo, Restored


def restore(photo: Photo) -> Restored:
    return Restored(photo.planes)
