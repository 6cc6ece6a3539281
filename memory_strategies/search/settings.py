"""The two settings from the environment that the library reads. docs/recall.md explains them."""

from pydantic_settings import BaseSettings, SettingsConfigDict


class SearchSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="MEMORY_LAB_", env_ignore_empty=True, str_strip_whitespace=True
    )

    embeddings: str = ""  # a MiniLM's hub id, its folder, or "none" for keywords only
    vectors: str = "memory"  # or "chroma"
