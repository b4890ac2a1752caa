"""What the review routes share."""

from typing import Annotated

from fastapi import Depends, Request
from pydantic import Field

from amharic_hate.serve.review.workspace import Workspace


async def _get_workspace(request: Request) -> Workspace:
    return request.app.state.workspace


WorkspaceDependency = Annotated[Workspace, Depends(_get_workspace)]
DatabaseInteger = Annotated[int, Field(ge=0, lt=2**63)]
