// Putting the hub's base64 images on a canvas.

/** Gives `paint(base64, done)`. Images are decoded off the main thread; while one is, only the newest waits. */
export function painter(canvas) {
  const context = canvas.getContext("2d");
  let waiting = null;
  let busy = false;
  return async (...image) => {
    waiting = image;
    if (busy) return;
    busy = true;
    try {
      while (waiting) {
        const [base64, done] = waiting;
        waiting = null;
        const bitmap = await createImageBitmap(new Blob([bytesOf(base64)]));
        if (canvas.width !== bitmap.width) canvas.width = bitmap.width;
        if (canvas.height !== bitmap.height) canvas.height = bitmap.height;
        context.drawImage(bitmap, 0, 0);
        bitmap.close();
        done(context);
      }
    } finally {
      busy = false;
    }
  };
}

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}
