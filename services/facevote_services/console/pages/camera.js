// One camera: its picture to draw on, its faces and its settings.

import { session } from "../requests.js";
import { fill, h, keyedList, refill } from "../dom.js";
import { cameraNamed, changeCamera, follow } from "../fleet.js";
import { areasPanel } from "../parts/areas.js";
import { backToCameras, badge, card, heading, noSuchCamera } from "../parts/blocks.js";
import { cameraActions } from "../parts/camera_actions.js";
import { cameraForm } from "../parts/camera_form.js";
import { maskButton } from "../parts/false_face.js";
import { icon } from "../parts/icons.js";
import { toast } from "../parts/notices.js";
import { livePicture } from "../parts/picture.js";
import { READ_ONLY } from "../parts/toml.js";
import { href } from "../routes.js";

export function cameraPage({ name, signal }) {
  const gone = () => [h("h1.unseen", name), noSuchCamera(name)];
  const first = cameraNamed(name);
  if (!first) return gone();

  const [summary, actions, settings, faces] = [
    h("span.summary"),
    h("span.actions"),
    h("div"),
    h("ul.rows.faces-in-view"),
  ];
  const listFaces = keyedList(
    faces,
    (face) => face.track,
    (face) => faceRow(name, face),
  );
  const onFrame = ({ faces, width, height }) => listFaces(faces.map((face) => ({ ...face, width, height })));
  const picture = livePicture(name, signal, { onFrame });
  const areas = areasPanel(picture.frame);

  function showSettings(camera) {
    async function save(changes) {
      showSettings(await changeCamera(name, changes));
      settings.querySelector(".primary").focus();
      toast("Saved the settings.");
    }
    fill(settings, cameraForm(camera, { stored: true, action: "Save settings", save }));
  }
  if (session.mayWrite && !first.read_only) showSettings(first);

  const links = [
    h("a.button", { href: href("why", name) }, "Why"),
    h("a.button", { href: href("events", null, { camera: name }) }, "Events"),
  ];
  const page = h(
    "div",
    backToCameras(),
    heading(h("bdi", name), summary, links, actions),
    first.read_only && h("p.note", icon("lock"), `${READ_ONLY} Draw a zone or a mask to get its TOML.`),
    h(
      "div.workbench",
      h("div.card.flush", picture.element),
      h("div.stack", areas.element, card("In view", faces, h("p.muted.nobody", "No face is in view."))),
    ),
    settings,
  );
  follow(signal, () => {
    const camera = cameraNamed(name);
    if (!camera) return refill(page, "gone", gone);
    refill(summary, [camera.state, camera.source], () => [badge(camera.state), h("span.clip", camera.source)]);
    refill(actions, camera.paused, () => cameraActions(camera));
    picture.update(camera);
    areas.update(camera);
  });
  return page;
}

function faceRow(camera, face) {
  const element = h(
    "li",
    h("span.grow", `#${face.track}`),
    maskButton(camera, face.track, () => face),
  );
  return { element, update: (latest) => (face = latest) };
}
