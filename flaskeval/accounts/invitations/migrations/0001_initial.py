import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('annotation', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='CrowdLink',
            fields=[
                ('study', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='crowd_link', serialize=False, to='annotation.study')),
                ('key', models.CharField(help_text="The link is this, signed with the site's secret.", max_length=32, unique=True)),
                ('is_on', models.BooleanField(default=True)),
                ('limit', models.PositiveIntegerField(help_text='The most participants on the panel.', null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Invitation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.TextField(help_text='Whom it is for. A new account is named after it.')),
                ('digest', models.CharField(max_length=64, unique=True)),
                ('expires_at', models.DateTimeField()),
                ('accepted_as', models.CharField(blank=True, help_text='The account that used it.', max_length=150)),
                ('issued_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('seat', models.ForeignKey(help_text='The crowd participant whose work it takes up.', null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='annotation.rater')),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='invitations', to='annotation.study')),
            ],
        ),
    ]
