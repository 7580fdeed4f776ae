// Adding a camera.

import { session } from "../requests.js";
import { addCamera, cameras } from "../fleet.js";
import { unusedName } from "../format.js";
import { backToCameras, empty, heading } from "../parts/blocks.js";
import { cameraForm } from "../parts/camera_form.js";
import { href } from "../routes.js";

export function addPage() {
  const name = unusedName(cameras, "Camera");
  async function save(settings) {
    location.hash = href("cameras", (await addCamera({ name, ...settings })).name);
  }
  return [
    backToCameras(),
    heading("Add a camera", "Paste its address, and test it to see a frame."),
    session.mayWrite
      ? cameraForm({ name }, { action: "Add camera", save })
      : empty("lock", "This token is read-only", "Sign in with the full token to add a camera."),
  ];
}
