import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('annotation', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='CardText',
            fields=[
                ('study', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='card_text', serialize=False, to='annotation.study')),
                ('answers', models.JSONField(default=dict, help_text='By the keys of questions.QUESTIONS.')),
            ],
        ),
    ]
