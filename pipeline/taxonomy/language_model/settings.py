"""The settings of `narrows name`, other than the model itself."""

from pydantic import Field

from narrows.model.settings import Settings


class NamingOptions(Settings):
    """What a language model is shown, and how it is called."""

    llm_key_env: str | None = Field(
        None,
        description="the environment variable that holds the key; by default OPENAI_API_KEY for "
        "OpenAI's own server, and no key for any other",
    )
    llm_instructions: str = Field(
        "", description="a sentence for every prompt, such as what the texts are, or a style"
    )
    llm_examples: int = Field(
        8, ge=0, le=50, description="how many of a theme's texts to send; 0 sends only phrases"
    )
    llm_rate: float = Field(300, gt=0, description="the most requests a minute, with retries")
    llm_calls: int | None = Field(
        None,
        ge=1,
        le=64,
        description="the most calls at once; by default 4 for a server, and 1 for a function",
    )
    llm_timeout: float = Field(120, gt=0, description="the seconds to wait for an answer")
    llm_retries: int = Field(3, ge=0, le=20, description="how often to repeat a request that fails")
    llm_tokens: int = Field(
        1000, ge=16, description="the most tokens in an answer, with any reasoning before it"
    )
    afresh: bool = Field(
        False, description="whether to ask about every theme again, and use no stored answer"
    )
