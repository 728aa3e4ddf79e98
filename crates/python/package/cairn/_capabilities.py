"""A method for each capability. This file is generated from the catalog by `tests/python/generated.rs`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from .check import Path


class Capabilities(ABC):
    """What a workflow may do outside its workspace. Each call is a step, and what it gives is in `fields`."""

    @abstractmethod
    async def call(
        self,
        capability: str,
        arguments: Mapping[str, Any],
        *,
        phase: str | None = None,
        name: str | None = None,
        key: object = None,
    ) -> dict[str, Any]:
        """Calls a capability by name."""

    async def ingest_to_collection(
        self,
        collection: str,
        path: Path,
        *,
        digest: str | None = None,
        replace: bool | None = None,
        phase: str | None = None,
        name: str | None = None,
        key: object = None,
    ) -> dict[str, Any]:
        """Files a document in a collection, and returns once keywords find it.

        collection: The collection, which must exist.
        path: The file.
        digest: A summary to keep with the document.
        replace: Replace another item's document of the same name.

        Its fields are `doc_id`, `action`.
        """
        given = {
            "collection": collection,
            "path": path,
            "digest": digest,
            "replace": replace,
        }
        return await self.call("ingest_to_collection", given, phase=phase, name=name, key=key)

    async def search_collection(
        self,
        collection: str,
        query: str,
        *,
        limit: int | None = None,
        phase: str | None = None,
        name: str | None = None,
        key: object = None,
    ) -> dict[str, Any]:
        """Searches a collection.

        collection: The collection, which must exist.
        query: What to look for.
        limit: The most hits to give.

        Its fields are `hits`.
        """
        given = {
            "collection": collection,
            "query": query,
            "limit": limit,
        }
        return await self.call("search_collection", given, phase=phase, name=name, key=key)

    async def split_document(
        self,
        path: Path,
        to: Path,
        *,
        size: int | None = None,
        phase: str | None = None,
        name: str | None = None,
        key: object = None,
    ) -> dict[str, Any]:
        """Cuts a document's text at paragraphs into numbered files, for a map to read one at a time.

        path: The document.
        to: The folder that gets `0001.md`, `0002.md` and so on.
        size: The most bytes in a part. Left out: 6000.

        Its fields are `parts`.
        """
        given = {
            "path": path,
            "to": to,
            "size": size,
        }
        return await self.call("split_document", given, phase=phase, name=name, key=key)

    async def upsert_context_card(
        self,
        collection: str,
        keys: Sequence[str],
        body: str,
        *,
        title: str | None = None,
        reference_doc_ids: Sequence[str] | None = None,
        phase: str | None = None,
        name: str | None = None,
        key: object = None,
    ) -> dict[str, Any]:
        """Makes or updates the card that an exact lookup of its keys finds.

        collection: The collection, which must exist.
        keys: The terms that find the card.
        title: Its title.
        body: Its text.
        reference_doc_ids: The documents that it links to. Left out: kept.

        Its fields are `card_id`.
        """
        given = {
            "collection": collection,
            "keys": keys,
            "title": title,
            "body": body,
            "reference_doc_ids": reference_doc_ids,
        }
        return await self.call("upsert_context_card", given, phase=phase, name=name, key=key)

    async def create_entity(
        self,
        type_name: str,
        args: Mapping[str, Any],
        *,
        on_duplicate: Literal["update", "skip", "create_new"] | None = None,
        phase: str | None = None,
        name: str | None = None,
        key: object = None,
    ) -> dict[str, Any]:
        """Makes a numbered record in the item.

        type_name: The type of the entity, such as `issue`.
        args: Its fields.
        on_duplicate: What to do if this step has made the entity before. Left out: `update`.

        Its fields are `number`, `created`, `action`.
        """
        given = {
            "type_name": type_name,
            "args": args,
            "on_duplicate": on_duplicate,
        }
        return await self.call("create_entity", given, phase=phase, name=name, key=key)

    async def update_entity(
        self,
        type_name: str,
        number: int,
        args: Mapping[str, Any],
        *,
        phase: str | None = None,
        name: str | None = None,
        key: object = None,
    ) -> dict[str, Any]:
        """Changes a numbered record of the item.

        type_name: The type of the entity, such as `issue`.
        number: The entity's number.
        args: A JSON merge patch: `null` removes a field.

        Its fields are `number`, `created`, `action`.
        """
        given = {
            "type_name": type_name,
            "number": number,
            "args": args,
        }
        return await self.call("update_entity", given, phase=phase, name=name, key=key)

    async def send_notification(
        self,
        args: Mapping[str, Any],
        *,
        window: Literal["daily", "weekly", "monthly"] | None = None,
        phase: str | None = None,
        name: str | None = None,
        key: object = None,
    ) -> dict[str, Any]:
        """Sends a user a message in the app.

        args: The message.
        window: How often the same message may be sent. Left out: once.

        Its fields are `sent`.
        """
        given = {
            "args": args,
            "window": window,
        }
        return await self.call("send_notification", given, phase=phase, name=name, key=key)

    async def call_tool(
        self,
        tool: str,
        *,
        args: Mapping[str, Any] | None = None,
        cache: bool | None = None,
        phase: str | None = None,
        name: str | None = None,
        key: object = None,
    ) -> dict[str, Any]:
        """Calls a tool of one of the profile's packages, once in each run. For trusted workflows only.

        tool: The tool, as `package__tool`.
        args: Its arguments.
        cache: Let later runs reuse the answer to the same arguments.

        Its fields are `text`, `data`.
        """
        given = {
            "tool": tool,
            "args": args,
            "cache": cache,
        }
        return await self.call("call_tool", given, phase=phase, name=name, key=key)
