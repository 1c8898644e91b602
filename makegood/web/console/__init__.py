"""The review console: pages rendered on the server, with no build step.

To add a page: make a router with `pages.console_router()`, take `access.Reviewer`, extend `layout.html`, and
list it here and in `pages.NAVIGATION`. Build its form from `templates/forms.html`. A POST takes `forms.Form`,
which checks the CSRF token and keeps what was typed, and either raises a refusal or returns `pages.done`.
"""

from makegood.web.console import assets, bulk, case, lessons, login, overview, photos, policy, queue, typed

routers = (
    assets.router,
    login.router,
    queue.router,
    case.router,
    bulk.router,
    typed.router,
    overview.router,
    lessons.router,
    policy.router,
    photos.router,
)
