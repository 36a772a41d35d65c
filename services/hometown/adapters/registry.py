"""Writer schemas from a Confluent-compatible schema registry."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from uuid import UUID

from hometown.errors import SettingsError, UnreachableError
from hometown.inputs.messages import MessageDecoder
from hometown.inputs.report import Usage
from hometown.settings import Settings, public_url

_TIMEOUT_S = 10
_NO_SUCH_SUBJECT_VERSION_OR_SCHEMA = (40401, 40402, 40403)
_STATUSES_THAT_MAY_PASS = (401, 403, 408, 429, *range(500, 600))


class _MissingSchemaError(SettingsError):
    pass


def decoder_for(settings: Settings, usage: Usage | None = None) -> MessageDecoder:
    fetch = Registry(settings.registry).fetch if settings.registry else None
    return MessageDecoder(
        fetch, bare_avro=settings.bare_avro, columns=settings.columns, usage=usage
    )


class Registry:
    def __init__(self, url: str) -> None:
        # Imported here since it is slow to, and most topics need no registry.
        from confluent_kafka.schema_registry import SchemaRegistryClient

        if not url.startswith(("http://", "https://")):
            raise SettingsError("The registry's URL should look like https://user:password@host.")
        self._url = public_url(url)
        self._client = SchemaRegistryClient({"url": url, "timeout": _TIMEOUT_S, "max.retries": 0})

    def fetch(self, schema_id: int | UUID) -> list[str] | None:
        """The schemas that this one refers to, then itself. None if the registry lacks one."""
        from confluent_kafka.schema_registry import Schema

        texts: dict[tuple[str | None, int | None], str] = {}

        def add_references(schema: Schema) -> None:
            for each in schema.references or ():
                if (key := (each.subject, each.version)) not in texts:
                    named = self._client.get_version(
                        str(each.subject), each.version or "latest", deleted=True
                    )
                    add_references(named.schema)
                    texts[key] = str(named.schema.schema_str)

        with suppress(_MissingSchemaError), self._calling():
            if isinstance(schema_id, UUID):
                schema = self._client.get_schema_by_guid(str(schema_id))
            else:
                schema = self._client.get_schema(schema_id)
            if schema.schema_str is None:
                raise ValueError("its reply holds no schema")
            add_references(schema)
            return [*texts.values(), schema.schema_str]
        return None

    def serializer(self, topic: str, schema: str) -> Callable[[object], bytes | None]:
        """The schema is registered for the topic's values when the first is written."""
        from confluent_kafka.schema_registry.avro import AvroSerializer
        from confluent_kafka.serialization import MessageField, SerializationContext

        by_topic = {"subject.name.strategy.type": "TOPIC"}
        serialize = AvroSerializer(self._client, schema, conf=by_topic)
        context = SerializationContext(topic, MessageField.VALUE)

        def write(record: object) -> bytes | None:
            with self._calling():
                value: bytes | None = serialize(record, context)
            return value

        return write

    @contextmanager
    def _calling(self) -> Iterator[None]:
        from confluent_kafka.schema_registry import SchemaRegistryError

        try:
            yield
        except Exception as error:  # The client passes on the errors of its HTTP library.
            if isinstance(error, SchemaRegistryError):
                if error.error_code in _NO_SUCH_SUBJECT_VERSION_OR_SCHEMA:
                    raise _MissingSchemaError(f"{self._url} lacks a schema ({error}).") from None
                if error.http_status_code == HTTPStatus.CONFLICT:
                    raise SettingsError(f"{self._url} refuses a schema ({error}).") from None
                is_wrong = error.http_status_code not in _STATUSES_THAT_MAY_PASS
            else:
                is_wrong = isinstance(error, ValueError | TypeError | AttributeError)
            if is_wrong:
                raise SettingsError(f"{self._url} is not a schema registry ({error}).") from None
            raise UnreachableError(
                f"The schema registry at {self._url} gives no schema ({error})."
            ) from None
