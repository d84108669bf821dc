from django.contrib.auth.views import LogoutView
from django.urls import path

from flaskeval.accounts import people_views, signing_in, views

urlpatterns = [
    path("login/", signing_in.PasswordPage.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("link/<secret>/", signing_in.link_page, name="sign_in_link"),
    path("me/", views.account, name="account"),
    path("me/tokens/", views.new_token, name="token_new"),
    path("me/tokens/<int:pk>/revoke/", views.revoke, name="token_revoke"),
    path("people/", people_views.people, name="people"),
    path("people/<int:pk>/", people_views.person_page, name="person"),
    path("people/<int:pk>/link/", people_views.new_link, name="person_link"),
]
