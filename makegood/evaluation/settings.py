"""A worker's settings, of which an evaluation reads only those that concern the model."""

from pydantic_settings import BaseSettings, InitSettingsSource, PydanticBaseSettingsSource

from makegood.settings.environment import ModelAccess, WorkerSettings

# A list of what may be read, so that a setting added later cannot lead a trial to a real service.
_READ = {
    *(field.validation_alias or name for name, field in ModelAccess.model_fields.items()),
    "config_dir",
    "cost_cap_usd",
    "judge",
    "judge_model",
    "locale",
    "max_output_tokens",
    "max_rounds",
    "max_run_seconds",
    "max_steps",
    "model",
    "model_timeout_seconds",
    "on_cap",
    "retry_base_seconds",
    "token_cap",
    "wording",
    "writer",
}
# No trial uses these: each is given its own Redis prefix and shop.
_UNSET = {"redis_url": "redis://unset.invalid", "shop_url": "http://unset.invalid"}


class TrialSettings(WorkerSettings):
    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        kept = {name: value for name, value in env_settings().items() if name in _READ}
        return init_settings, InitSettingsSource(settings_cls, kept | _UNSET)
