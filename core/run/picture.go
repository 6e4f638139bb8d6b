package run

import (
	"bytes"
	"image"
	_ "image/gif" // Models take it.
	"image/jpeg"
	_ "image/png" // Models take it.
	"sync"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // Models take it.

	"deputy/core/say"
)

const (
	maxPictures = 10
	// Anthropic takes 5 MB of base64 and 8,000 pixels a side, and 32 MB in a request.
	maxPictureBytes, maxPictureSide = 2 << 20, 8000
	// Providers scale anything larger down themselves.
	scaledSide = 2000
	maxPixels  = 60_000_000
)

var pictureTypes = map[string]bool{"image/jpeg": true, "image/png": true, "image/gif": true, "image/webp": true}

// scaling bounds the memory that decoded images take.
var scaling sync.Mutex

// fitPicture returns an image that every provider takes: as it is, or scaled down as a JPEG.
func fitPicture(data []byte, mediaType string) ([]byte, string, error) {
	damaged := say.Errorf("The image is damaged.")
	size, _, err := image.DecodeConfig(bytes.NewReader(data))
	longest := max(size.Width, size.Height)
	switch {
	case err != nil || longest == 0:
		return nil, "", damaged
	case size.Width*size.Height > maxPixels:
		return nil, "", say.Errorf("It has more than %d megapixels.", maxPixels/1_000_000)
	case len(data) <= maxPictureBytes && longest <= maxPictureSide:
		return data, mediaType, nil
	}
	scaling.Lock()
	defer scaling.Unlock()
	original, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, "", damaged
	}
	side := min(longest, scaledSide)
	scaled := image.NewRGBA(image.Rect(0, 0, max(size.Width*side/longest, 1), max(size.Height*side/longest, 1)))
	draw.Draw(scaled, scaled.Rect, image.White, image.Point{}, draw.Src)
	draw.ApproxBiLinear.Scale(scaled, scaled.Rect, original, original.Bounds(), draw.Over, nil)
	var encoded bytes.Buffer
	if jpeg.Encode(&encoded, scaled, &jpeg.Options{Quality: 80}) != nil {
		return nil, "", damaged
	}
	return encoded.Bytes(), "image/jpeg", nil
}
