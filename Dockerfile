# PyAV's wheel bundles x264 and x265, which are under the GPL. Whoever distributes this image must meet its terms.
FROM python:3.11-slim AS build
# Extras to install, with commas between them, such as ray or heic.
ARG EXTRAS=""
WORKDIR /source
COPY . .
RUN python -m venv --without-pip /opt/facevote \
    && pip --python /opt/facevote/bin/python install --no-cache-dir --constraint requirements.lock \
        ".${EXTRAS:+[$EXTRAS]}" \
    && /opt/facevote/bin/facevote demo --write /opt/facevote/demo.mp4 \
    && chmod 644 /opt/facevote/demo.mp4

FROM python:3.11-slim
# A new volume takes its owner from the folder that it is mounted on, so each of those folders is made here.
# The profile is for login shells, which reset PATH, and in which KubeRay starts Ray.
RUN useradd --uid 10001 --create-home facevote \
    && install -d -o facevote -g facevote -m 700 /var/lib/facevote /run/facevote \
    && install -d -o facevote -g facevote -m 755 /run/scrape \
    && echo 'PATH=/opt/facevote/bin:/usr/local/bin:/usr/bin:/bin' >/etc/profile.d/facevote.sh
COPY --from=build /opt/facevote /opt/facevote
ENV PATH=/opt/facevote/bin:$PATH XDG_DATA_HOME=/var/lib
USER 10001:10001
EXPOSE 8470
ENTRYPOINT ["facevote"]
CMD ["run", "--host", "0.0.0.0"]
