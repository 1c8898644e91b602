"""The review console: pages rendered on the server, with no build step.

To add a page: make a router with `pages.console_router()`, take `access.Reviewer` (and `access.Form` for a
POST, which checks the CSRF token), extend `layout.html`, and list it here and in `pages.NAVIGATION`.
"""

from makegood.web.console import assets, case, lessons, login, overview, policy, queue

routers = (
    assets.router,
    login.router,
    queue.router,
    case.router,
    overview.router,
    lessons.router,
    policy.router,
)
