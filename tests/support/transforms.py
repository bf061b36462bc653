"""The transforms that people train and evaluate with, made from their packages' own defaults."""

import os

os.environ |= {"HF_HUB_OFFLINE": "1", "NO_ALBUMENTATIONS_UPDATE": "1"}

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
TIMM_MODELS = [
    "resnet50.a1_in1k",
    "efficientnet_b3.ra2_in1k",
    "mobilenetv3_large_100.ra_in1k",
    "vit_base_patch16_224.augreg2_in21k_ft_in1k",
    "deit_base_patch16_224.fb_in1k",
    "convnext_tiny.fb_in22k_ft_in1k_384",
    "swin_tiny_patch4_window7_224.ms_in1k",
    "inception_v3.tv_in1k",
    "eva02_large_patch14_448.mim_m38m_ft_in22k_in1k",
    "vit_small_patch14_dinov2.lvd142m",
]
TIMM_RECIPES = {
    "default": {"interpolation": "random"},
    "DeiT": {
        "auto_augment": "rand-m9-mstd0.5-inc1",
        "color_jitter": 0.3,
        "interpolation": "bicubic",
        "re_prob": 0.25,
        "re_mode": "pixel",
    },
}


def classification_weights():
    """Each different evaluation transform, by the first weights that have it."""
    from torchvision import models

    found = {}
    for model in models.list_models(models):
        for weights in models.get_model_weights(model):
            found.setdefault(repr(weights.transforms()), (str(weights), weights.transforms()))
    return dict(found.values())


def timm_config(model):
    import timm

    return timm.data.resolve_data_config(pretrained_cfg=timm.get_pretrained_cfg(model).to_dict())


def image_processors(backend):
    """`backend` is "Pil", or "" for torchvision."""
    import transformers

    def made(kind, **settings):
        return getattr(transformers, f"{kind}ImageProcessor{backend}")(**settings)

    kinds = ("ViT", "CLIP", "Siglip", "ConvNext", "Segformer", "Detr")
    return {kind: made(kind) for kind in kinds} | {
        "DINOv2": made("Bit", size={"shortest_edge": 256}, image_mean=MEAN, image_std=STD),
        "ConvNext 224": made("ConvNext", size={"shortest_edge": 224}),
    }


def reference_training(module, policy=None, erase=0.0, tensors=False):
    """As torchvision's classification reference trains, with `transforms` or `transforms.v2`."""
    import torch

    bilinear = {"interpolation": module.InterpolationMode.BILINEAR}
    steps = [module.RandomResizedCrop(224, antialias=True), module.RandomHorizontalFlip()]
    steps += [getattr(module, policy)(**bilinear)] if policy else []
    steps.insert(0 if tensors else len(steps), module.PILToTensor())
    v2 = hasattr(module, "ToDtype")
    steps += [
        module.ToDtype(torch.float, scale=True) if v2 else module.ConvertImageDtype(torch.float)
    ]
    steps += [module.Normalize(MEAN, STD)] + [module.RandomErasing(p=erase)] * bool(erase)
    return module.Compose(steps + ([module.ToPureTensor()] if v2 else []))


def albumentations_transforms():
    import albumentations as a

    last = [a.Normalize(), a.ToTensorV2()]
    changes = [a.HorizontalFlip(), a.RandomBrightnessContrast()]
    return {
        "evaluation": a.Compose([a.SmallestMaxSize(256), a.CenterCrop(224, 224), *last]),
        "training": a.Compose([a.RandomResizedCrop((224, 224)), *changes, *last]),
    }
