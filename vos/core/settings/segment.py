"""Settings of the frame models."""

from typing import Annotated, Literal

from pydantic import Field

from vos.core.settings.base import LIGHT_BACKBONE, Device, Precision
from vos.core.settings.frames import FrameRange
from vos.core.settings.training import Count, Positive, Share, TrainingSettings, Weight

Network = Literal["fpn", "unet", "fcn", "pspnet", "deeplabv3"]
STEPS_FROM_POINTS, STEPS_FROM_EXAMPLES = 2000, 1400
FOR_MENDING = {"steps": 120, "probes": 1, "learning_rate": 2e-3, "teacher_megapixels": 4}
FruitSize = Annotated[float, Field(ge=3, le=5000)]


class TrainSettings(TrainingSettings):
    """How a frame model is trained."""

    labels: Literal["auto", "masks", "points"] = "auto"
    """What to learn from. auto takes masks if every fruit has an outline or a box; points reduces each to a point."""
    classes: tuple[str, ...] | None = None
    """The classes that count as fruit, by name. By default, all. Several are told apart."""
    holdout: Share | None = None
    """The share of the pictures kept for validation, by whole photo or video, when no validation set is given.
    By default 0.15, and none of fewer than 20 photos or videos: scarce labels are all learnt from."""
    fruit_size: FruitSize | None = None
    """A typical fruit's width in the pictures, in pixels. By default it is measured."""

    network: Network = "fpn"
    """The decoder."""
    encoder: str = LIGHT_BACKBONE
    """A timm name or a weights folder."""
    pretrained: bool = True
    """Start from the encoder's published weights."""
    stride: Literal[8, 16, 32] = 16
    """The encoder is cut off after its stage of this stride."""
    frozen_stride: Literal[0, 2, 4, 8, 16, 32] = 4
    """A pretrained encoder keeps its layers up to this stride, its depthwise filters and its BatchNorm statistics.
    That is quicker, and with few labels no worse. With 0, all of it learns."""
    dilated: bool = False
    """Dilate the encoder's stages past stride 8, as PSPNet and DeepLabv3 were published. Slower."""
    width: Annotated[int, Field(ge=4, le=512)] = 32
    """The channels of the decoder's narrowest layer."""

    steps: Count = 3000
    """How many batches to learn from. The default is 2000 from points, 1400 from examples, and 120 to mend."""
    optimizer: Literal["adamw", "adam", "sgd", "muon"] = "muon"
    probes: Count = 4
    """How many times the model is scored, besides once before training."""
    learning_rate: Positive = 6e-3
    """The decoder's peak learning rate."""
    encoder_rate: Weight = 0.3
    """The encoder's learning rate, as a share of the decoder's."""
    batch_size: Annotated[int, Field(ge=2)] = 8
    """Crops a step, in each process."""
    crop: Annotated[int, Field(ge=64, le=2048, multiple_of=8)] = 128
    """The side of a crop, once the pictures are scaled to make a fruit 20 to 48 pixels wide."""
    augment: bool = True
    """Vary scale, angle and exposure, blur and compress, and paste in fruit and leaves. Crops are always flipped."""

    teacher: str = "vit_small_patch14_reg4_dinov2.lvd142m"
    """From examples: the frozen DINOv2 that finds more of them. A timm name or a weights folder."""
    outliner: str = "auto"
    """From examples: a SAM 2.1 name or folder, or colour. auto is SAM 2.1-tiny if the sam2 extra is installed."""
    teacher_megapixels: Annotated[float, Field(gt=0, le=200)] = 6
    """From examples: how much of the pictures is searched for more fruit."""

    dice_weight: Weight = 1.0
    """From masks: the Dice loss, beside binary cross-entropy."""
    centre_weight: Weight = 0.3
    """The outputs that tell one fruit from the next. With 0, fruit are told apart by shape alone."""
    point_loss: Literal["triple-s", "lc-fcn"] = "triple-s"
    """From points: the method. lc-fcn is a baseline that uses none of the weights."""
    watershed: Literal["image", "prediction"] = "image"
    """Triple-S: what the selective watershed floods. The paper floods the prediction."""
    point_weight: Weight = 0.1
    """Triple-S: the loss at fruit and background points."""
    split_weight: Weight = 1.0
    """Triple-S: the loss on the selective watershed's regions."""
    convexity_weight: Weight = 0.0
    """Triple-S: the prior that blobs are convex; try 1. Fruit behind leaves are not."""
    circularity_weight: Weight = 0.0
    """Triple-S: the prior that blobs are round; try 0.1."""
    count_weight: Weight = 0.0
    """Triple-S: the loss on the number of blobs; try 0.1."""


class SegmentSettings(FrameRange):
    """How a frame model is applied."""

    fruit_size: FruitSize | None = None
    """A typical fruit's width in these pictures, in pixels, if it is over three times or under a third of that in
    the training pictures."""
    flips: bool | None = None
    """Average over four mirrored copies: a little better and four times slower. By default for photos, not video."""
    overlay: bool = True
    """Draw the masks over the photos, or into a video."""
    device: Device = "auto"
    """auto, cpu, mps, cuda or cuda:N."""
    precision: Precision = "auto"
    """auto uses bf16 only where the hardware is faster for it."""
