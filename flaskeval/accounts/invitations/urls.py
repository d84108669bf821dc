from django.urls import path

from flaskeval.accounts.invitations import inviting_views, joining_views

urlpatterns = [
    path("studies/<name>/panel/invite/", inviting_views.invitations, name="panel_invite"),
    path("studies/<name>/panel/invite/<int:pk>/withdraw/", inviting_views.withdraw, name="invitation_withdraw"),
    path("join/<secret>/", joining_views.invitation, name="invitation"),
    path("crowd/<secret>/", joining_views.crowd, name="crowd"),
]
