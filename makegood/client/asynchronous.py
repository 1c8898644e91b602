"""The client, for asyncio."""

import asyncio
from collections.abc import Iterable
from typing import Self

from makegood.client.sync import Client, Submission
from makegood.domain.jobs import Job
from makegood.operations.intake.polling import Polling


class AsyncClient:
    """The same as `Client`. A call borrows a thread for one round trip; waiting holds none."""

    def __init__(self, url: str | None = None, *, api_key: str | None = None) -> None:
        self._client = Client(url, api_key=api_key)

    async def submit(self, job: Submission) -> Job:
        return await asyncio.to_thread(self._client.submit, job)

    async def submit_many(self, jobs: Iterable[Submission], *, batch: str | None = None) -> list[Job]:
        return await asyncio.to_thread(self._client.submit_many, jobs, batch=batch)

    async def get(self, id: str) -> Job:
        return await asyncio.to_thread(self._client.get, id)

    async def wait(self, id: str, timeout: float | None = None) -> Job:
        polling = Polling(timeout)
        while not (job := await self.get(id)).status.at_rest:
            polling.require_time_for(job)
            await asyncio.sleep(polling.next_pause())
        return job

    async def cancel(self, id: str) -> Job:
        return await asyncio.to_thread(self._client.cancel, id)

    async def close(self) -> None:
        await asyncio.to_thread(self._client.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
