"""A Django site with the middleware that new projects get. The environment changes its settings."""

import os
import time

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path

settings.configure(
    ROOT_URLCONF=__name__,
    SECRET_KEY="only for tests",
    ALLOWED_HOSTS=os.environ.get("ALLOWED_HOSTS", "*").split(","),
    SECURE_SSL_REDIRECT="SECURE_SSL_REDIRECT" in os.environ,
    SECURE_PROXY_SSL_HEADER=("HTTP_X_FORWARDED_PROTO", "https"),
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.middleware.common.CommonMiddleware",
    ],
)


def health(request):
    return HttpResponse("ok\n")


def orders(request):
    time.sleep(2)
    return HttpResponse("[]\n")


urlpatterns = [path("healthz/", health), path("orders/", orders)]
application = get_wsgi_application()
