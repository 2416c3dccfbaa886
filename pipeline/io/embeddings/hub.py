"""The Hugging Face Hub: the revision of a model, and which of its failures may pass."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from narrows.errors import InputError, NarrowsError, TransientError

_CONFIGS = "config.json", "modules.json"  # Every model has one of these.
# These say how to pool, how far to read and which prompts there are. A model may lack any.
_OPTIONAL_CONFIGS = "modules.json", "sentence_bert_config.json", "config_sentence_transformers.json"
# The errors are known by name, since the Hub's client has used several HTTP libraries.
_NETWORK_ERRORS = {"TransportError", "ConnectionError", "Timeout", "TimeoutError"}


def full_name(model: str) -> str:
    return model if "/" in model else f"sentence-transformers/{model}"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _outage(error: Exception) -> str | None:
    """Say how the Hub failed, if a later attempt may succeed."""
    for cause in _causes(error):
        kinds = {kind.__name__ for kind in type(cause).__mro__}
        if "OfflineModeIsEnabled" in kinds:
            return None
        status = getattr(getattr(cause, "response", None), "status_code", 0)
        if status in (408, 429) or status >= 500:
            return f"answered {status}"
        if kinds & _NETWORK_ERRORS:
            return "cannot be reached"
    return None


def loading_error(model: str, error: Exception) -> NarrowsError:
    """Return the error to raise for a model that could not be found or loaded."""
    if outage := _outage(error):
        return TransientError(
            f"Cannot download the model {model}: the Hugging Face Hub {outage}. Try again later, "
            "or give `embed` a folder that holds the model."
        )
    reason = str(error).strip().partition("\n")[0]
    return InputError(
        f"Cannot load the model {model}: {reason} Give `embed` the name of a model on the "
        "Hugging Face Hub, or a folder that holds one."
    )


def download(repository: str, file: str, commit: str) -> str:
    """Return the path of a file in the cache. The Hub is asked only if it is not there yet."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, file, revision=commit)
    if isinstance(cached, str):
        return cached
    return str(hf_hub_download(repository, file, revision=commit))


def fetch_optional_configs(model: str, revision: str | None) -> None:
    """Put a model's optional files into the cache, or raise an error if the Hub is down.

    sentence-transformers takes a file that it cannot download for one that the model lacks, and
    would go on to compute other vectors.
    """
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    name = full_name(model)
    for config in _OPTIONAL_CONFIGS:
        if try_to_load_from_cache(name, config, revision=revision) is not None:
            continue  # The cache has the file, or knows that there is none.
        try:
            hf_hub_download(name, config, revision=revision)
        except Exception as error:
            if _outage(error):
                raise


def current_revision(model: str) -> str | None:
    """Return the commit of a model's main branch. Without the Hub, take the one in the cache.

    It is None for a folder, and if the extra is missing, which loading the model reports.
    """
    if Path(model).expanduser().is_dir() or not find_spec("sentence_transformers"):
        return None
    from huggingface_hub import hf_hub_download

    errors = []
    # sentence-transformers takes a few names, such as bert-base-uncased, without an owner.
    for name in dict.fromkeys([full_name(model), model]):
        for config in _CONFIGS:
            try:
                return Path(hf_hub_download(name, config)).parent.name  # in snapshots/COMMIT
            except Exception as error:  # The Hub's client raises many kinds.
                if _outage(error):
                    raise loading_error(model, error) from None
                errors.append(error)
    raise loading_error(model, errors[0])
