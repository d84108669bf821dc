from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from flaskeval.accounts import views

urlpatterns = [
    path("login/", LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("link/<secret>/", views.sign_in_link, name="sign_in_link"),
    path("me/", views.account, name="account"),
    path("me/tokens/", views.new_token, name="token_new"),
    path("me/tokens/<int:pk>/revoke/", views.revoke, name="token_revoke"),
    path("people/", views.people, name="people"),
    path("people/<int:pk>/link/", views.new_link, name="person_link"),
]
