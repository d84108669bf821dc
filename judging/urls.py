from django.urls import path

from judging import views

urlpatterns = [
    path("studies/<str:study>/judges/", views.judges, name="judges"),
    path("studies/<str:study>/judges/runs/<int:run>/", views.run, name="run"),
    path("studies/<str:study>/judges/runs/<int:run>/calls/", views.calls, name="calls"),
    path("studies/<str:study>/judges/runs/<int:run>/calls/<int:call>/", views.call, name="call"),
]
