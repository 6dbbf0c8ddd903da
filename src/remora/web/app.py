"""The FastAPI application: the API, its document, and the dashboard's files."""

import mimetypes
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from remora.base.wording import printable, shortened
from remora.project import Project
from remora.web.calls import Calls, as_json
from remora.web.refusal import Refusal
from remora.web.routes import api

_STATIC = Path(__file__).with_name("static")
_ADVICE = {
    400: "The body is not valid JSON in UTF-8. Correct it.",
    404: "There is nothing at this path. /openapi.json lists the routes.",
    405: "This path does not take that method. /openapi.json lists the routes.",
}


def create_app(project: Project) -> FastAPI:
    # The Windows registry may call scripts plain text, which `nosniff` would then block.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app = FastAPI(
        title="Remora",
        version=version("remora-swarm"),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys((Refusal, HTTPException, RequestValidationError, Exception), _refuse),
    )
    app.state.calls = Calls(project)
    app.include_router(api)
    files = StaticFiles(directory=_STATIC, check_dir=False)
    app.mount("/static", files)

    async def page(scope: Scope, receive: Receive, send: Send) -> None:
        """Every other path is a view of the dashboard."""
        if scope["path"].lstrip("/").partition("/")[0] in ("api", "static"):
            raise HTTPException(404)
        await (await files.get_response("index.html", scope))(scope, receive, send)

    app.router.default = page
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    headers = {}
    if isinstance(error, RequestValidationError) and isinstance(error.body, bytes):
        error = Refusal(422, "The body was not sent as JSON. Add the header `Content-Type: application/json`.")
    elif isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
        error = Refusal(422, printable(shortened("; ".join(faults), 1000)) + ". Correct the request.")
    elif isinstance(error, HTTPException):
        headers = dict(error.headers or {})
        error = Refusal(error.status_code, _ADVICE.get(error.status_code, error.detail))
    elif not isinstance(error, Refusal):
        raise error  # The gate logs it, and answers.
    response = as_json(error.body, error.status)
    response.headers.update(headers | ({"retry-after": "1"} if error.status == 503 else {}))
    return response
