// One visit in the gallery: its best picture, where and when it was, and how long it lasted.

import { h, say } from "../dom.js";
import { cameraNamed } from "../fleet.js";
import { duration, moment } from "../format.js";
import { maskButton } from "./false_face.js";
import { icon } from "./icons.js";

/** A visit has its `first` event, its `latest` one, and says whether it is known to be `open`. */
export function faceCard(visit) {
  const { camera, track, zone, time, picture } = visit.first;
  const image = h("img", { alt: `Best picture of #${track}`, loading: "lazy", hidden: !picture });
  const missing = h("div.missing", { hidden: !!picture }, icon("events"), h("small", "No picture kept"));
  image.onload = image.onerror = ({ type }) => {
    missing.hidden = type === "load";
    image.classList.toggle("unseen", !missing.hidden);
  };
  const stay = h("span.stay");
  const sighting = () => {
    const { face, width, height } = visit.latest.face ? visit.latest : visit.first;
    return { box: face.box, width, height };
  };
  const element = h(
    "li.card.flush.face",
    h("div.portrait", image, missing, stay),
    h(
      "div.face-text",
      h("div.spread", h("strong.clip", { title: camera }, h("bdi", camera)), h("span.muted", `#${track}`)),
      zone && h("span.clip", h("span.swatch.zone"), " ", h("bdi", zone)),
      h("time.muted", { datetime: time }, moment(time)),
      cameraNamed(camera) && visit.first.face && maskButton(camera, track, sighting),
    ),
  );

  function update({ latest, open }) {
    // The best picture can improve for as long as the track lasts.
    const source = picture && `.${picture}?at=${latest.seq}`;
    if (source && image.getAttribute("src") !== source) image.src = source;
    const lasted = latest.type.endsWith(".left") ? duration(latest.duration_s) : "";
    say(stay, [open ? "In view" : lasted, latest.stationary && "Stationary"].filter(Boolean).join(" · "));
    stay.classList.toggle("open", open);
  }
  return { element, update };
}
