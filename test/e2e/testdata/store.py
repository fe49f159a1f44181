"""A Django service with a login, a cache and a POST route. An item that is not cached takes 0.5 s."""

import json
import time

from django.conf import settings
from django.core import signing
from django.core.cache import cache
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path
from django.views.decorators.http import require_GET, require_POST

settings.configure(ROOT_URLCONF=__name__, SECRET_KEY="only for tests", ALLOWED_HOSTS=["*"])


def logged_in(view):
    def check(request, **arguments):
        try:
            signing.loads(request.headers.get("Authorization", "").removeprefix("Bearer s3cr3t"))
        except signing.BadSignature:
            return HttpResponse(status=401)
        return view(request, **arguments)

    return check


@require_POST
def login(request):
    return HttpResponse("s3cr3t" + signing.dumps("shopper"))


@logged_in
@require_GET
def item(request, number):
    return HttpResponse(cache.get_or_set(number, lambda: time.sleep(0.5) or "an item"))


@logged_in
@require_POST
def orders(request):
    return HttpResponse(status=201 if isinstance(json.loads(request.body)["item"], int) else 400)


urlpatterns = [
    path("healthz", lambda request: HttpResponse("ok")),
    path("login", login),
    path("items/<int:number>", item),
    path("orders", orders),
]
application = get_wsgi_application()
