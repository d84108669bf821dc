from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from flaskeval.accounts.models import User
from flaskeval.accounts.users import user_with_token


class BearerTokenAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        user = user_with_token(key)
        if user is None:
            raise AuthenticationFailed("This token is unknown or has been revoked.")
        return user, None
