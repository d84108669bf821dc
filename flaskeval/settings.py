"""Django settings. What an operator may change comes from the environment: see docs/operations.md."""

import os
from typing import Any
from urllib.parse import urlsplit

import environ

from flaskeval.home import data_folder, embedded_store, secret_key
from metadata.support.resources import resource_folder

env = environ.Env()

# A report makes thousands of small matrix products, for which more threads only spin and crowd out the labelers.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

FLASKEVAL_HOME = data_folder()
FLASKEVAL_URL = env.str("FLASKEVAL_URL", "").rstrip("/")
SECRET_KEY = env.str("FLASKEVAL_SECRET_KEY", "") or secret_key(FLASKEVAL_HOME)
DEBUG = False
FLASKEVAL_PROXIES = env.int("FLASKEVAL_PROXIES", 0)

ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
if FLASKEVAL_URL:
    ALLOWED_HOSTS.append(urlsplit(FLASKEVAL_URL).hostname)
    CSRF_TRUSTED_ORIGINS = [FLASKEVAL_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = FLASKEVAL_URL.startswith("https:")
# Browsers share cookies between ports, so Django's usual names would clash with other local sites.
SESSION_COOKIE_NAME = "flaskeval_session"
SESSION_ENGINE = "flaskeval.accounts.sessions"

EMBEDDED_STORE = not env.str("DATABASE_URL", "")
DATABASES: dict[str, dict[str, Any]] = {
    "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": embedded_store(FLASKEVAL_HOME)}
    if EMBEDDED_STORE
    else env.db("DATABASE_URL")
}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["ENGINE"] = "flaskeval.sqlite3"
    # Writers queue instead of failing only with all three of WAL, IMMEDIATE and a timeout.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", "") or "memory://"
FLASKEVAL_CALL_TIMEOUT = env.float("FLASKEVAL_CALL_TIMEOUT", 600)

INSTALLED_APPS = [
    "flaskeval",
    "flaskeval.accounts",
    "flaskeval.accounts.invitations",
    "flaskeval.archives",
    "flaskeval.audits",
    "flaskeval.cards",
    "flaskeval.reports",
    "judging",
    "annotation",
    "metadata",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "flaskeval.content_security.add_policy",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "flaskeval.api.middleware.api_errors",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "metadata.support.events.remember_request",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

ROOT_URLCONF = "flaskeval.urls"
WSGI_APPLICATION = "flaskeval.wsgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [resource_folder("templates")],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.templatetags.static", "django.contrib.humanize.templatetags.humanize"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
FORM_RENDERER = "metadata.support.forms.Renderer"

# Served straight from the packages, so that there is no collectstatic step.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 0

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["flaskeval.accounts.sessions.Backend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "login"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "flaskeval.accounts.authentication.BearerTokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "EXCEPTION_HANDLER": "metadata.support.api_errors.error_response",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    # `format` is a parameter of the downloads.
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "flaskeval API",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "COMPONENT_SPLIT_REQUEST": True,
    # Choices stay beside their field: fields of one name, such as `state`, have different ones.
    "POSTPROCESSING_HOOKS": [],
}

USE_I18N = False
TIME_ZONE = env.str("FLASKEVAL_TIME_ZONE", "UTC")
LANGUAGE_CODE = "en-gb"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}, "waitress.queue": {"level": "ERROR"}},
}
