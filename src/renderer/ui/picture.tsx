import { useEffect, useRef, useState } from 'react';

const LARGEST = { width: 480, height: 320 };

/** Drawn on a canvas, since the window may load no image but its own. One that does not decode is left out. */
export function Picture({ base64 }: { base64: string }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [isDrawn, setDrawn] = useState(false);
  useEffect(() => {
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    function draw(picture: ImageBitmap): void {
      const scale = Math.min(1, LARGEST.width / picture.width, LARGEST.height / picture.height);
      const [width, height] = [Math.ceil(picture.width * scale), Math.ceil(picture.height * scale)];
      if (canvas.current) Object.assign(canvas.current, { width, height });
      canvas.current?.getContext('2d')?.drawImage(picture, 0, 0, width, height);
      picture.close();
      setDrawn(true);
    }
    createImageBitmap(new Blob([bytes])).then(draw, () => {});
  }, [base64]);
  return (
    <div hidden={!isDrawn}>
      <canvas ref={canvas}>The image that was delivered</canvas>
    </div>
  );
}
