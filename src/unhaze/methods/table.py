"""The one table of methods. It is light to import: a method's code loads when it is first used."""

import pkgutil
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Training:
    """How `unhaze train` trains a network. Code is named as `module:object`, below `unhaze`."""

    task: str = "training.examples:ExampleTask"
    build: str | None = None  # gives the untrained network; the default is the entry's `code`
    draws_fog: bool = False  # otherwise it learns from hazy and clear pictures
    least_crop_px: int = 1
    ablations: tuple[str, ...] = ()
    uses_vgg: bool = False
    backbone: str | None = None  # pretrained layers, as a repository on huggingface.co


@dataclass(frozen=True)
class Entry:
    summary: str
    # What `code` is: a function of one photo, a maker of a method from a shipped ONNX model, or
    # the `Network` of a published checkpoint.
    kind: Literal["prior", "onnx", "torch"] = "prior"
    code: str = ""
    training: Training | None = None
    # A second network that takes single photographs. Its name is the method's, with `-photo`.
    photo_training: Training | None = None
    checkpoint: str | None = None  # the published file's name
    unused_checkpoint: str | None = None  # published beside it, and easily given in its place
    most_megapixels: float = 100
    look: str = "physical"
    uses_rig: bool = False
    uses_time: bool = False
    skips_bars: bool = False
    denoises: bool = False
    changes_pixels: bool = True
    # For `unhaze methods`.
    paper: str = "None"
    views: str = "1; a pair is dehazed one view at a time"
    weights: str = "None needed."
    trained_on: str | None = None
    checked: str | None = None


def resolve(code: str) -> Any:
    return pkgutil.resolve_name(f"unhaze.{code}")


def _published(module: str) -> dict:
    return {"kind": "torch", "code": f"methods.published.{module}:NETWORK"}


def _authors(file: str, repository: str, licence: str = "states no licence") -> dict:
    where = f"{file} from https://github.com/{repository}"
    return {"checkpoint": file, "weights": f"Not shipped. Get {where}, which {licence}."}


_WITH_WEIGHTS = "With the authors' published weights."
_ONLY_SEEDED = "Only against the authors' code, on seeded weights; never with their checkpoint."
_MIT = "is under the MIT licence"

METHODS = {
    "auto": Entry(
        summary="Our own network: row attention and one density a pair, in real time.",
        views="1 or 2",
        weights="Shipped. Some of the training data is non-commercial; see the model card.",
        trained_on="Rendered fog on clear pairs (KITTI, DrivingStereo, Middlebury, amateur stereo)"
        " and photographs (ImageNet, BSDS500, DIV2K, COCO and others). For single photographs,"
        " real haze too.",
        kind="onnx",
        code="auto.estimate:Auto",
        training=Training("training.tasks:AutoTask", "auto.network.model:AutoNet", draws_fog=True),
        photo_training=Training(
            "training.tasks:PhotoTask",
            "auto.network.photo:PhotoNet",
            draws_fog=True,
            backbone="timm/mobilenetv4_conv_small.e2400_r224_in1k",
        ),
        uses_rig=True,
        uses_time=True,
        skips_bars=True,
        denoises=True,
        most_megapixels=500,
        look="natural",
    ),
    "bidnet": Entry(
        summary="Row attention at full size: a slow baseline for road scenes.",
        paper="Pang et al., BidNet, CVPR 2020",
        views="2; a single image is given twice",
        weights="Shipped, and trained by us. KITTI is non-commercial; see the model card.",
        trained_on="The paper's fog on KITTI and DrivingStereo pairs, briefly.",
        kind="onnx",
        code="methods.bidnet.method:from_model",
        training=Training(
            "training.tasks:BidNetTask",
            "methods.bidnet.network:BidNet",
            draws_fog=True,
            ablations=(
                "concatenation",
                "no-refinement",
                "no-perceptual",
                "left-only",
                "left-twice",
            ),
            uses_vgg=True,
        ),
        most_megapixels=4.2,
    ),
    "dcp": Entry(
        summary="The dark channel prior, with a guided filter in place of soft matting.",
        paper="He, Sun and Tang, CVPR 2009",
        code="methods.priors.dcp:restore",
    ),
    "cap": Entry(
        summary="The colour attenuation prior.",
        paper="Zhu, Mai and Shao, TIP 2015",
        code="methods.priors.cap:restore",
    ),
    "bccr": Entry(
        summary="Boundary constraint and contextual regularisation.",
        paper="Meng et al., ICCV 2013",
        code="methods.priors.bccr:restore",
        most_megapixels=25,
    ),
    "nonlocal": Entry(
        summary="Haze lines. Approximate: colours are binned, and the solver stops early.",
        paper="Berman, Treibitz and Avidan, CVPR 2016; airlight from their ICCP 2017 paper",
        code="methods.priors.non_local:restore",
        most_megapixels=25,
    ),
    "grm": Entry(
        summary="Gradient residual minimisation. Approximate: its weights could not be checked.",
        paper="Chen, Do and Wang, ECCV 2016",
        code="methods.priors.grm:restore",
        most_megapixels=25,
    ),
    "aodnet": Entry(
        summary="Five small convolutions, from image to image.",
        paper="Li et al., AOD-Net, ICCV 2017",
        trained_on="Rendered haze on NYU Depth V2.",
        checked=_WITH_WEIGHTS,
        **_authors("AOD_Net.caffemodel", "Boyiliee/AOD-Net"),
        training=Training(),
        **_published("aodnet"),
    ),
    "dehazenet": Entry(
        summary="Transmission from patches, then a guided filter.",
        paper="Cai et al., DehazeNet, TIP 2016",
        trained_on="Even haze on patches of photographs.",
        checked=_WITH_WEIGHTS,
        **_authors("dehaze.mat", "caibolun/DehazeNet"),
        **_published("dehazenet"),
    ),
    "mscnn": Entry(
        summary="Transmission from the fine network alone, as the authors' code runs it.",
        paper="Ren et al., ECCV 2016",
        trained_on="Rendered haze on NYU Depth.",
        checked=_WITH_WEIGHTS,
        **_authors("MSCNNDehazing_FL.mat", "rwenqi/Multi-scale-CNN-Dehazing"),
        unused_checkpoint="MSCNNDehazing_CL.mat",
        **_published("mscnn"),
    ),
    "griddehazenet": Entry(
        summary="A grid of dense blocks at three scales, from image to image.",
        paper="Liu et al., GridDehazeNet, ICCV 2019",
        trained_on="RESIDE, outdoor or indoor by the file.",
        checked=_WITH_WEIGHTS,
        **_authors("outdoor_haze_best_3_6", "proteus1991/GridDehazeNet"),
        training=Training(),
        **_published("griddehazenet"),
    ),
    "ffanet": Entry(
        summary="Channel and pixel attention in 57 blocks at full size. Slow.",
        paper="Qin et al., FFA-Net, AAAI 2020",
        trained_on="RESIDE, outdoor or indoor by the file.",
        checked=_ONLY_SEEDED,
        **_authors("ots_train_ffa_3_19.pk", "zhilin007/FFA-Net"),
        training=Training(),
        **_published("ffanet"),
    ),
    "msbdn": Entry(
        summary="A boosted U-Net with dense feature fusion. Not its later RDFF form.",
        paper="Dong et al., MSBDN-DFF, CVPR 2020",
        trained_on="RESIDE.",
        checked=_ONLY_SEEDED,
        **_authors("model.pkl", "BookerDeWitt/MSBDN-DFF"),
        training=Training(),
        **_published("msbdn"),
    ),
    "dm2fnet": Entry(
        summary="Five models of haze, blended over ResNeXt features. Not its O-HAZE form.",
        paper="Deng et al., DM2F-Net, ICCV 2019",
        checked=_ONLY_SEEDED,
        checkpoint="dm2fnet.pth",
        weights="Not shipped. https://github.com/zijundeng/DM2F-Net links to none; use what its"
        " train.py saves, or unhaze train.",
        training=Training(least_crop_px=33),
        **_published("dm2fnet"),
    ),
    "4kdehazing": Entry(
        summary="A bilateral grid, predicted small and sliced by three guides.",
        paper="Zheng et al., CVPR 2021",
        trained_on="O-HAZE.",
        checked=_ONLY_SEEDED,
        **_authors("4K_ohaze.pth", "zzr-idam/4KDehazing"),
        training=Training(),
        **_published("uhd"),
    ),
    "epdn": Entry(
        summary="A pix2pixHD generator with two pyramid enhancers.",
        paper="Qu et al., EPDN, CVPR 2019",
        trained_on="RESIDE indoor.",
        checked=_ONLY_SEEDED,
        **_authors("15_net_G.pth", "ErinChen1/EPDN", "has CC BY-NC-SA 4.0 notices"),
        **_published("epdn"),
    ),
    "dcpdn": Entry(
        summary="A DenseNet's transmission and a U-Net's airlight, refined and then stretched.",
        paper="Zhang and Patel, DCPDN, CVPR 2018",
        trained_on="Rendered haze on NYU Depth V2.",
        checked=_ONLY_SEEDED,
        **_authors("netG_epoch_8.pth", "hezhangsprinter/DCPDN", _MIT),
        **_published("dcpdn"),
    ),
    "psd": Entry(
        summary="MSBDN or FFA-Net, by the file, tuned on real haze. Not its GCANet form.",
        paper="Chen et al., PSD, CVPR 2021",
        trained_on="RESIDE outdoor, then unlabelled real haze.",
        checked=_ONLY_SEEDED,
        **_authors(
            "PSD-MSBDN",
            "zychen-ustc/PSD-Principled-Synthetic-to-Real-Dehazing-Guided-by-Physical-Priors",
            _MIT,
        ),
        **_published("psd"),
    ),
    "levels": Entry(
        summary="A control: each channel stretched between its 0.5 and 99.5 percentiles.",
        code="methods.priors.controls:auto_levels",
    ),
    "input": Entry(
        summary="A control: the untouched input.",
        changes_pixels=False,
        code="methods.priors.controls:untouched",
    ),
}

# For each network that `unhaze train` takes: the method that runs it, and how it is trained.
NETWORKS = {
    name + suffix: (name, training)
    for name, entry in METHODS.items()
    for suffix, training in (("", entry.training), ("-photo", entry.photo_training))
    if training
}
