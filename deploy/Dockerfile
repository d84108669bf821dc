# From the project's root: docker build -f deploy/Dockerfile .
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/flaskeval \
 && /opt/flaskeval/bin/pip install --no-cache-dir --constraint /source/constraints.txt '/source[team]'

FROM python:3.11-slim
COPY --from=build /opt/flaskeval /opt/flaskeval
RUN useradd --system --home-dir /var/lib/flaskeval flaskeval \
 && install -d -m 700 -o flaskeval -g flaskeval /var/lib/flaskeval
ENV PATH=/opt/flaskeval/bin:$PATH FLASKEVAL_HOME=/var/lib/flaskeval
USER flaskeval
VOLUME /var/lib/flaskeval
EXPOSE 8000
ENTRYPOINT ["flaskeval"]
CMD ["web", "--host", "0.0.0.0"]
