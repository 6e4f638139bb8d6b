package telegram

// These are the parts of https://core.telegram.org/bots/api#available-types that the adapter uses.
// The library's own types predate topics.

type update struct {
	ID      int64          `json:"update_id"`
	Message *message       `json:"message"`
	Click   *callbackQuery `json:"callback_query"`
}

type callbackQuery struct {
	ID      string  `json:"id"`
	From    user    `json:"from"`
	Message message `json:"message"`
	Data    string  `json:"data"`
}

type user struct {
	ID        int64  `json:"id"`
	IsBot     bool   `json:"is_bot"`
	FirstName string `json:"first_name"`
	LastName  string `json:"last_name,omitempty"`
	Username  string `json:"username,omitempty"`
	Language  string `json:"language_code,omitempty"`
}

type room struct {
	ID    int64  `json:"id"`
	Type  string `json:"type"`
	Title string `json:"title"`
}

// entity marks a span of text, counted in UTF-16 units.
type entity struct {
	Type   string `json:"type"`
	Offset int    `json:"offset"`
	Length int    `json:"length"`
	URL    string `json:"url,omitempty"`
	User   *user  `json:"user,omitempty"`
}

type media struct {
	FileName string `json:"file_name"`
}

type message struct {
	ID           int64     `json:"message_id"`
	ThreadID     int64     `json:"message_thread_id"`
	InTopic      bool      `json:"is_topic_message"`
	TopicCreated *struct{} `json:"forum_topic_created"`
	Chat         room      `json:"chat"`
	From         *user     `json:"from"`
	SenderChat   *room     `json:"sender_chat"`
	Forwarded    *struct{} `json:"forward_origin"`
	ReplyTo      *message  `json:"reply_to_message"`

	Text            string   `json:"text"`
	Entities        []entity `json:"entities"`
	Caption         string   `json:"caption"`
	CaptionEntities []entity `json:"caption_entities"`

	Photo     []media `json:"photo"`
	Document  *media  `json:"document"`
	Audio     *media  `json:"audio"`
	Video     *media  `json:"video"`
	VideoNote *media  `json:"video_note"`
	Voice     *media  `json:"voice"`
	Sticker   *media  `json:"sticker"`
	Location  *media  `json:"location"`
	Contact   *media  `json:"contact"`
	Poll      *media  `json:"poll"`
}

type keyboard struct {
	Rows [][]button `json:"inline_keyboard"`
}

type button struct {
	Text string `json:"text"`
	Data string `json:"callback_data"`
}
