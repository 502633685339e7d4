"""Each model gives the vectors that its own library gives, or is refused by name."""

import importlib.util
import json
from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch")
sentence_transformers = pytest.importorskip("sentence_transformers")

import transformers  # noqa: E402
from sentence_transformers.sentence_transformer import modules  # noqa: E402

from roca.embeddings.batches import embed_all  # noqa: E402
from roca.embeddings.encoders import load_encoder  # noqa: E402
from roca.embeddings.images import decode  # noqa: E402
from roca.embeddings.settings import DEFAULT_ENCODERS, EmbeddingSettings, EncoderIdentity, identify  # noqa: E402
from roca.errors import InputError  # noqa: E402
from tests.support.data import pictures  # noqa: E402

pytestmark = pytest.mark.model

TEXTS = ["A short review.", "The parcel never came, and nobody answered. " * 40]
FILES = list(pictures(2)["image"])
IMAGES = [decode(file) for file in FILES]
MINILM = DEFAULT_ENCODERS["text"]
TINY = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
TINY_VISION = TINY | {"image_size": 32, "patch_size": 8}
SQUARE = {"height": 32, "width": 32}


def vectors_of(kind, model, **settings):
    encoder = load_encoder(identify(kind, EmbeddingSettings(encoder=str(model), **settings)), "cpu")
    return np.array([encoded.vector for encoded in embed_all(encoder, TEXTS if kind == "text" else FILES)])


def assert_close(vectors, expected):
    expected = expected.detach().flatten(1).numpy() if torch.is_tensor(expected) else expected
    assert vectors == pytest.approx(expected, abs=1e-4)


def saved(*parts):
    for part in parts:
        part.save_pretrained("model")
    return "model"


def test_minilm_gives_its_librarys_vectors_at_the_length_that_was_stored():
    vectors = vectors_of("text", MINILM)
    library = sentence_transformers.SentenceTransformer(MINILM, device="cpu")
    assert_close(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), library.encode(TEXTS))
    tokens = library.encode(TEXTS, output_value="token_embeddings")
    assert_close(vectors, torch.stack([states.mean(dim=0) for states in tokens]))


def test_e5_gets_its_prefix_unless_the_user_gives_another():
    library = sentence_transformers.SentenceTransformer("intfloat/e5-small-v2", device="cpu")
    assert_close(vectors_of("text", "intfloat/e5-small-v2"), library.encode([f"query: {text}" for text in TEXTS]))
    assert_close(vectors_of("text", "intfloat/e5-small-v2", prompt=""), library.encode(TEXTS))


@pytest.fixture
def own_pooling():
    """A tiny model with pooling by its class token, a prompt and a projection."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    encoder = modules.Transformer(saved(transformers.BertModel(transformers.BertConfig(**TINY)), tokenizer))
    layers = [encoder, modules.Pooling(32, "cls"), modules.Dense(32, 8)]
    return sentence_transformers.SentenceTransformer(
        modules=layers, prompts={"own": "Topic: "}, default_prompt_name="own", device="cpu"
    )


def test_a_text_models_pooling_prompt_and_layers_are_its_own(own_pooling):
    own_pooling.save("text", create_model_card=False)
    assert_close(vectors_of("text", "text"), own_pooling.encode(TEXTS))


def test_a_pickled_layer_is_refused(own_pooling, tmp_path):
    own_pooling.save("text", create_model_card=False)
    (tmp_path / "text/2_Dense/model.safetensors").rename(tmp_path / "text/2_Dense/pytorch_model.bin")
    with pytest.raises(InputError, match="'2_Dense' has no weights in safetensors"):
        vectors_of("text", "text")


def inputs_for(model):
    return transformers.AutoImageProcessor.from_pretrained(model, backend="pil")(IMAGES, return_tensors="pt")


def test_vit_gives_what_its_classifier_reads():
    name = "google/vit-base-patch16-224"
    classifier = transformers.AutoModelForImageClassification.from_pretrained(name)
    logits = classifier.classifier(torch.from_numpy(vectors_of("image", name)))
    assert_close(logits.detach().numpy(), classifier(**inputs_for(name)).logits)


def test_resnet_gives_its_pooled_output():
    name = "microsoft/resnet-50"
    assert_close(
        vectors_of("image", name), transformers.AutoModel.from_pretrained(name)(**inputs_for(name)).pooler_output
    )


def test_a_model_of_timm_gives_what_timm_gives():
    timm = pytest.importorskip("timm")
    name = "timm/resnet18.a1_in1k"
    model = timm.create_model(f"hf-hub:{name}", pretrained=True, num_classes=0).eval()
    for side in (None, 64):
        config = timm.data.resolve_model_data_config(model) | ({"input_size": (3, side, side)} if side else {})
        pixels = torch.stack([timm.data.create_transform(**config)(image) for image in IMAGES])
        assert_close(vectors_of("image", name, image_size=side), model(pixels))


@pytest.mark.parametrize("family", ["CLIP", "Siglip", "Siglip2"])
def test_both_towers_of_clip_and_its_relatives(family):
    words = ["[PAD]", "[UNK]", "[CLS]", "[MASK]", "[SEP]", "a", "short", "the", "parcel", "came", "."]
    vocabulary = {word: number for number, word in enumerate(words)}
    tokenizer = transformers.BertTokenizer(vocabulary, model_max_length=64, model_input_names=["input_ids"])
    text = TINY | {"vocab_size": len(tokenizer), "max_position_embeddings": 64, "eos_token_id": tokenizer.sep_token_id}
    config = getattr(transformers, f"{family}Config")(text_config=text, vision_config=TINY_VISION)
    model = getattr(transformers, f"{family}Model")(config).eval()
    sizes = {"CLIP": {"size": 32, "crop_size": 32}, "Siglip": {"size": SQUARE}, "Siglip2": {"patch_size": 8}}
    images = getattr(transformers, f"{family}ImageProcessorPil")(**sizes[family])
    folder = saved(model, getattr(transformers, f"{family}Processor")(images, tokenizer))

    assert_close(vectors_of("image", folder), model.get_image_features(**inputs_for(folder)).pooler_output)
    assert vectors_of("image", folder, image_size=48).shape == vectors_of("image", folder).shape
    # SigLIP pools its last position, so it is trained on text that is padded to the full length.
    tokenizer = transformers.AutoProcessor.from_pretrained(folder).tokenizer
    tokens = tokenizer([each.strip() for each in TEXTS], padding="max_length", truncation=True, return_tensors="pt")
    assert_close(vectors_of("text", folder), model.get_text_features(**tokens).pooler_output)


def test_dinov3_gives_its_pooled_output():
    pytest.importorskip("torchvision")
    model = transformers.DINOv3ViTModel(transformers.DINOv3ViTConfig(**TINY_VISION)).eval()
    processor = transformers.DINOv3ViTImageProcessor(size=SQUARE)
    expected = model(**processor(IMAGES, return_tensors="pt")).pooler_output
    assert_close(vectors_of("image", saved(model, processor)), expected)


@pytest.mark.skipif(importlib.util.find_spec("torchvision"), reason="torchvision is installed")
def test_a_model_that_needs_another_package_names_it():
    with pytest.raises(InputError, match="pip install timm"):
        vectors_of("image", "timm/resnet18.a1_in1k")
    folder = saved(transformers.DINOv3ViTModel(transformers.DINOv3ViTConfig(**TINY_VISION)))
    Path(folder, "preprocessor_config.json").write_text('{"image_processor_type": "DINOv3ViTImageProcessorFast"}')
    with pytest.raises(InputError, match="pip install torchvision"):
        vectors_of("image", folder)


def test_a_masked_autoencoder_sees_every_patch():
    model = transformers.ViTMAEModel(transformers.ViTMAEConfig(**TINY_VISION)).eval()
    folder = saved(model, transformers.ViTImageProcessorPil(size=SQUARE))
    model.config.mask_ratio = 0.0
    assert_close(vectors_of("image", folder), model(**inputs_for(folder)).last_hidden_state[:, 0])
    assert (vectors_of("image", folder, image_size=48) == vectors_of("image", folder, image_size=48)).all()


def test_swin_works_at_its_own_size_and_does_not_crash_at_another():
    config = transformers.SwinConfig(embed_dim=8, depths=[1] * 4, num_heads=[1] * 4)
    model = transformers.SwinModel(config).eval()
    folder = saved(model, transformers.ViTImageProcessorPil())
    assert_close(vectors_of("image", folder), model(**inputs_for(folder)).pooler_output)
    with pytest.raises(InputError, match=r"Cannot use '.*model' .* at --image-size 112"):
        vectors_of("image", folder, image_size=112)


def test_a_model_of_the_wrong_kind_or_without_its_weights_is_refused(tmp_path):
    with pytest.raises(InputError, match=f"Cannot use '{MINILM}' as an encoder of image"):
        vectors_of("image", MINILM)
    folder = saved(transformers.ViTModel(transformers.ViTConfig(**TINY_VISION)), transformers.ViTImageProcessorPil())
    with pytest.raises(InputError, match="as an encoder of text"):
        vectors_of("text", folder)
    config = json.loads((tmp_path / "model/config.json").read_text())
    (tmp_path / "model/config.json").write_text(json.dumps(config | {"num_hidden_layers": 2}))
    with pytest.raises(InputError, match="lacks the weights"):
        vectors_of("image", folder)


def test_an_overflow_in_half_precision_is_not_the_inputs_fault():
    model = transformers.ViTModel(transformers.ViTConfig(**TINY_VISION), add_pooling_layer=False)
    model.layernorm.weight.data.fill_(1e6)
    folder = saved(model, transformers.ViTImageProcessorPil(size=SQUARE))
    expected = vectors_of("image", folder)
    encoder = load_encoder(identify("image", EmbeddingSettings(encoder=folder)), "cpu")
    encoder.load(torch.float16)
    assert not np.isfinite(encoder.forward(encoder.collate([encoder.prepare(FILES[0])]))).all()
    assert (np.array([encoded.vector for encoded in embed_all(encoder, FILES)]) == expected).all()


def test_b9_half_precision_spares_the_layers_that_a_model_keeps_in_full():
    encoder = load_encoder(identify("text", EmbeddingSettings(encoder="google/flan-t5-small")), "cpu")
    tensors = encoder.collate(encoder.examples())
    full = encoder.forward(tensors)
    encoder.load(torch.float16)
    errors = np.linalg.norm(encoder.forward(tensors) - full, axis=1) / np.linalg.norm(full, axis=1)
    assert encoder.dtype == torch.float16
    assert 0 < errors.max() < 0.01


@pytest.mark.parametrize(
    ("kind", "model", "is_kept"),
    [
        ("text", None, True),
        ("image", None, True),
        ("text", "intfloat/e5-small-v2", False),
        ("image", "microsoft/resnet-50", False),
    ],
)
def test_only_the_default_encoders_keep_the_vector_space_of_the_first_release(kind, model, is_kept):
    now = identify(kind, EmbeddingSettings(encoder=model))
    stored = EncoderIdentity.model_validate(
        {"kind": kind, "model": now.model, "revision": now.revision, "image_size": None}
    )
    assert stored.vector_space == f'{{"kind":"{kind}","revision":"{now.revision}","image_size":null}}1'
    assert (now.vector_space == stored.vector_space) == is_kept
