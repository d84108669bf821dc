from django.urls import path

from flaskeval.cards import views

urlpatterns = [
    path("studies/<str:name>/card/", views.card_page, name="card"),
    path("studies/<str:name>/card/edit/", views.edit_page, name="card-edit"),
    path("studies/<str:name>/card/<slug:extension>/", views.card_download, name="card-download"),
]
